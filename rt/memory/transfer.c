// A copy or a fill within one device's memory is one operation of the backend. Any other becomes
// boxes, which are copies of up to three dimensions. What a box cannot do (reversal) or does slowly
// (narrow rows of host memory) goes through a temporary, and so does overlap.
#include "rt/memory/transfer.h"

#include "rt/core/capture.h"
#include "rt/core/devices.h"
#include "rt/core/least.h"
#include "rt/launch/flights.h"
#include "rt/launch/images.h"
#include "rt/memory/copy_plan.h"
#include "rt/memory/lost_memory.h"
#include "rt/memory/memory.h"
#include "rt/memory/variables.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

// The host gathers rows narrower than this faster than a GPU's copy engine fetches them.
enum { NARROW_ROW_BYTES = 256 };

// A fill that the backend cannot do starts with a copy of this much.
enum { SEED_BYTES = 64 * 1024 };

// An element that no pattern can fill is written in pieces, if it is no larger.
enum { MOST_PIECED_BYTES = 256 };

static CopyPlan make_plan(const Section *target, const Section *source) {
    CopyPlan plan;
    cufrt_plan_copy(&plan, target, source);
    return plan;
}

static void copy_on_host(const Section *target, const Section *source) {
    CopyPlan plan = make_plan(target, source);
    cufrt_copy_on_host(&plan);
}

// ---- Within one device ----

bool cufrt_is_on_device(const Allocation *allocation, Stream stream) {
    return allocation->memory >= CUF_MEMORY_DEVICE && allocation->device == cufrt_device() &&
           (!cufrt_backend->owns_stream || cufrt_backend->owns_stream(cufrt_device(), stream));
}

static bool is_on_device(const Section *section, Stream stream) {
    Allocation allocation;
    return section->memory >= CUF_MEMORY_DEVICE &&
           cufrt_find_allocation(section->address, &allocation) &&
           cufrt_is_on_device(&allocation, stream);
}

Status cufrt_copy_on_device(const Section *target, const Section *source, Stream stream) {
    CopyPlan plan;
    cufrt_plan_copy(&plan, target, source);
    return cufrt_backend->copy_on_device(cufrt_device(), &plan, stream);
}

// Finds the shortest period of a value that a fill can have, up to `most` bytes.
static bool find_pattern(const CopyPlan *plan, const char *value, int64_t size, int most,
                         Pattern *pattern) {
    int longest = (int)least(least(cufrt_plan_alignment(plan), size & -size), most), period = 1;
    while (period <= longest && memcmp(value, value + period, size - period) != 0)
        period *= 2;
    pattern->period = period;
    for (int i = 0; period <= longest && i < MOST_PATTERN_BYTES; i++)
        pattern->bytes[i] = value[i & (period - 1)];
    return period <= longest;
}

// The first element is written in aligned pieces, and then copied to all.
static Status fill_in_pieces(const Section *target, const char *value, Stream stream) {
    for (int64_t done = 0, size; done < target->element_size; done += size) {
        char *address = target->address + done;
        size = MOST_PATTERN_BYTES;
        while ((uintptr_t)address % size || size > target->element_size - done)
            size /= 2;
        Section piece = cufrt_byte_section(address, size, target->memory);
        TRY(cufrt_fill_on_device(&piece, value + done, stream));
    }
    Section first = cufrt_byte_section(target->address, target->element_size, target->memory);
    return cufrt_element_count(target) > 1 ? cufrt_copy_on_device(target, &first, stream)
                                           : STATUS_OK;
}

Status cufrt_fill_on_device(const Section *target, const void *value, Stream stream) {
    CopyPlan plan;
    Pattern pattern;
    cufrt_plan_copy(&plan, target, target);
    if (find_pattern(&plan, value, target->element_size, MOST_PATTERN_BYTES, &pattern))
        return cufrt_backend->fill(cufrt_device(), &plan, &pattern, stream);
    return target->element_size <= MOST_PIECED_BYTES ? fill_in_pieces(target, value, stream)
                                                     : cufrt_fill_by_copies(target, value, stream);
}

// ---- As boxes ----

static bool fits_boxes(const CopyPlan *plan) {
    for (int i = 0; i < plan->rank; i++)
        if (plan->axes[i].source_stride < plan->width)
            return false;
    return true;
}

static bool can_be_rows(Axis axis) {
    return axis.target_stride <= MAX_PITCH && axis.source_stride <= MAX_PITCH;
}

static bool can_be_slices(Axis axis, Axis rows) {
    return axis.target_stride % rows.target_stride == 0 &&
           axis.source_stride % rows.source_stride == 0 &&
           axis.target_stride / rows.target_stride >= rows.extent &&
           axis.source_stride / rows.source_stride >= rows.extent;
}

// Takes from the plan the one or two axes that put the most rows in a box.
static Box take_box(CopyPlan *plan) {
    int rows = -1, slices = -1;
    int64_t most = 1;
    for (int r = 0; r < plan->rank; r++)
        for (int s = r; s < plan->rank && can_be_rows(plan->axes[r]); s++) {
            int64_t count = plan->axes[r].extent * (s > r ? plan->axes[s].extent : 1);
            if (count > most && (s == r || can_be_slices(plan->axes[s], plan->axes[r]))) {
                most = count;
                rows = r;
                slices = s > r ? s : -1;
            }
        }
    Axis slice = slices < 0 ? (Axis){.extent = 1} : cufrt_take_axis(plan, slices);
    Axis row = rows < 0 ? (Axis){.extent = 1} : cufrt_take_axis(plan, rows);
    return (Box){.target = {plan->target, row.target_stride, slice.target_stride},
                 .source = {plan->source, row.source_stride, slice.source_stride},
                 .width = plan->width,
                 .rows = row.extent,
                 .slices = slice.extent};
}

static Status repeat_box(const CopyPlan *plan, int rank, Box box, Stream stream) {
    if (rank == 0)
        return cufrt_backend->copy(cufrt_device(), &box, stream);
    assert(rank > 0 && rank <= CUF_MAX_RANK);
    Axis axis = plan->axes[rank - 1];
    for (int64_t i = 0; i < axis.extent; i++) {
        TRY(repeat_box(plan, rank - 1, box, stream));
        box.target.address += axis.target_stride;
        box.source.address += axis.source_stride;
    }
    return STATUS_OK;
}

static Status copy_boxes(CopyPlan plan, Stream stream) {
    Box box = take_box(&plan);
    return repeat_box(&plan, plan.rank, box, stream);
}

// ---- Through temporaries ----

static int64_t size_of(const Section *section) {
    return cufrt_element_count(section) * section->element_size;
}

Section cufrt_squeezed_section(const Section *model, char *address, CufMemory memory) {
    Section dense = *model;
    dense.address = address;
    dense.memory = memory;
    for (int i = 0; i < model->rank; i++) {
        int64_t stride = model->element_size;
        for (int j = 0; j < model->rank; j++)
            if (labs(model->strides[j]) < labs(model->strides[i]) ||
                (labs(model->strides[j]) == labs(model->strides[i]) && j < i))
                stride *= model->extents[j];
        dense.strides[i] = model->strides[i] < 0 ? -stride : stride;
        if (model->strides[i] < 0)
            dense.address += (model->extents[i] - 1) * stride;
    }
    return dense;
}

// `space` has room for each side that is not host memory.
static Status rearrange(const Section *target, const Section *source, char *space, Stream stream) {
    Section from = *source;
    if (!cufrt_is_host_memory(source->memory)) {
        from = cufrt_squeezed_section(source, space, CUF_MEMORY_HOST);
        space += size_of(source);
        TRY(copy_boxes(make_plan(&from, source), stream));
    }
    TRY(cufrt_await(stream));
    if (cufrt_is_host_memory(target->memory)) {
        copy_on_host(target, &from);
        return STATUS_OK;
    }
    Section to = cufrt_squeezed_section(target, space, CUF_MEMORY_HOST);
    copy_on_host(&to, &from);
    return copy_boxes(make_plan(target, &to), stream);
}

static Status copy_through_host(const Section *target, const Section *source, Stream stream) {
    int sides = !cufrt_is_host_memory(target->memory) + !cufrt_is_host_memory(source->memory);
    char *space = malloc(sides * size_of(target) + 1);
    if (!space)
        return STATUS_MEMORY_ALLOCATION;
    Status status = rearrange(target, source, space, stream);
    Status waited = cufrt_await(stream);
    free(space);
    return status ?: waited;
}

static Status copy_overlapping(const Section *target, const Section *source, Stream stream) {
    CufMemory memory = cufrt_is_host_memory(source->memory) ? CUF_MEMORY_PINNED : CUF_MEMORY_DEVICE;
    bool is_captured = cufrt_is_captured(stream);
    void *space;
    TRY(is_captured ? cufrt_allocate_for_graph(memory, size_of(source), stream, &space)
                    : cufrt_allocate(memory, size_of(source), OWNER_ADDRESS, &space));
    Section saved = cufrt_squeezed_section(source, space, memory);
    Status status =
        cufrt_copy_section(&saved, source, stream) ?: cufrt_copy_section(target, &saved, stream);
    if (is_captured)
        return status;
    Status waited = cufrt_await(stream);
    cufrt_release_own(space);
    return status ?: waited;
}

static bool is_scattered_on_host(const Section *section) {
    Range range = cufrt_range_of(section);
    return cufrt_is_host_memory(section->memory) &&
           (int64_t)(range.end - range.begin) != size_of(section);
}

Status cufrt_copy_section(const Section *target, const Section *source, Stream stream) {
    if (cufrt_may_overlap(target, source))
        return copy_overlapping(target, source, stream);
    if (is_on_device(target, stream) && is_on_device(source, stream))
        return cufrt_copy_on_device(target, source, stream);
    CopyPlan plan = make_plan(target, source);
    bool is_slow = plan.width < NARROW_ROW_BYTES &&
                   (is_scattered_on_host(target) || is_scattered_on_host(source));
    if (!fits_boxes(&plan) || (is_slow && !cufrt_is_captured(stream)))
        return copy_through_host(target, source, stream);
    return copy_boxes(plan, stream);
}

// ---- Fills of any memory ----

// The first `done` steps of the axis have their values, and give them to the rest by doubling.
// `inner` is one step.
static Status spread(const CopyPlan *inner, Axis axis, int64_t done, Stream stream) {
    for (int64_t count; done < axis.extent; done += count) {
        count = done < axis.extent - done ? done : axis.extent - done;
        CopyPlan plan = *inner;
        plan.target += done * axis.target_stride;
        if (plan.rank == 0 && axis.target_stride == plan.width)
            plan.width *= count;
        else
            cufrt_add_axis(&plan, (Axis){count, axis.target_stride, axis.target_stride});
        TRY(copy_boxes(plan, stream));
    }
    return STATUS_OK;
}

static Status seed_row(char *row, int64_t count, const char *value, int64_t size, Stream stream) {
    bool is_captured = cufrt_is_captured(stream);
    char *seed;
    if (is_captured)
        TRY(cufrt_allocate_for_graph(CUF_MEMORY_PINNED, count * size, stream, (void **)&seed));
    else if (!(seed = malloc(count * size)))
        return STATUS_MEMORY_ALLOCATION;
    for (int64_t i = 0; i < count; i++)
        memcpy(seed + i * size, value, size);
    Status status =
        copy_boxes((CopyPlan){.target = row, .source = seed, .width = count * size}, stream);
    if (is_captured)
        return status;
    status = status ?: cufrt_await(stream);
    free(seed);
    return status;
}

static Status fill_row(char *row, int64_t width, const char *value, int64_t size, Stream stream) {
    CopyPlan plan = {.target = row, .source = row, .width = width};
    Pattern pattern;
    if (find_pattern(&plan, value, size, MOST_MEMSET_BYTES, &pattern))
        return cufrt_backend->fill(cufrt_device(), &plan, &pattern, stream);

    int64_t seeded = (width < SEED_BYTES ? width : SEED_BYTES) / size;
    seeded += seeded == 0;
    return seed_row(row, seeded, value, size, stream)
               ?: spread(&(CopyPlan){.target = row, .source = row, .width = size},
                         (Axis){width / size, size, size}, seeded, stream);
}

Status cufrt_fill_by_copies(const Section *target, const void *value, Stream stream) {
    CopyPlan whole = make_plan(target, target);
    TRY(fill_row(whole.target, whole.width, value, target->element_size, stream));
    CopyPlan filled = whole;
    for (filled.rank = 0; filled.rank < whole.rank; filled.rank++)
        TRY(spread(&filled, whole.axes[filled.rank], 1, stream));
    return STATUS_OK;
}

Status cufrt_fill_section(const Section *target, const void *value, Stream stream) {
    if (target->memory == CUF_MEMORY_HOST ||
        (target->memory == CUF_MEMORY_PINNED && !cufrt_is_captured(stream))) {
        TRY(cufrt_await(stream));
        copy_on_host(target, &(Section){.address = (char *)value});
        return STATUS_OK;
    }
    return is_on_device(target, stream) ? cufrt_fill_on_device(target, value, stream)
                                        : cufrt_fill_by_copies(target, value, stream);
}

// ---- Before and after ----

Status cufrt_place_section(Section *section, Allocation *allocation) {
    *allocation = (Allocation){0};
    if (!section->address)
        return cufrt_explain(STATUS_INVALID_VALUE, "the %s data is not allocated",
                             cufrt_memory_name(section->memory));
    TRY(cufrt_check_not_lost(section->address, NULL));
    if (!section->is_exact)
        section->address = cufrt_on_own_device(section->address);
    if (!cufrt_find_allocation(section->address, allocation))
        return STATUS_OK;
    section->memory = allocation->memory;
    Range range = cufrt_range_of(section);
    uintptr_t begin = (uintptr_t)allocation->address;
    if (range.begin < begin || range.end > begin + allocation->size)
        return cufrt_explain(STATUS_INVALID_VALUE,
                             "it reaches outside an allocation of %zu bytes of %s memory",
                             allocation->size, cufrt_memory_name(allocation->memory));
    return STATUS_OK;
}

Status cufrt_after_write(const Allocation *allocation, Stream stream) {
    if (allocation->memory != CUF_MEMORY_CONSTANT || !allocation->variable)
        return STATUS_OK;
    // A graph updates only the copies that there were when it was captured.
    if (cufrt_is_captured(stream))
        TRY(cufrt_load_readers(allocation->variable));
    return cufrt_backend->publish_constant(cufrt_device(), allocation->variable, allocation->device,
                                           stream);
}

Status cufrt_await(Stream stream) {
    return cufrt_await_flights(&stream);
}
