// The reduction intrinsics on the device: checks the arguments, and describes them to the Fortran
// of rt/modules/kernels/reducer.inc, which has the loops.
#include "rt/core/capture.h"
#include "rt/core/errors.h"
#include "rt/core/trace.h"
#include "rt/cudafor/cudafor.h"
#include "rt/include/cufrt_copies.h"
#include "rt/memory/transfer.h"

#include <stdlib.h>
#include <string.h>

enum { ARRAY, OTHER, MASK, OPERANDS };
enum { LARGEST_ELEMENT = 16 };

// As in reducer.inc. Strides count elements, and a mask's bytes. With DIM, the dimension that is
// reduced is the first, and the others give `results`.
struct CufReductionPlan {
    int64_t operation, has_mask, has_dim, back, is_contiguous, stream;
    int64_t count, results, rank;
    int64_t extents[CUF_MAX_RANK], strides[OPERANDS][CUF_MAX_RANK];
};

static const char *const names[] = {
    [CUF_REDUCE_SUM] = "sum",       [CUF_REDUCE_MAXVAL] = "maxval",
    [CUF_REDUCE_MINVAL] = "minval", [CUF_REDUCE_MAXLOC] = "maxloc",
    [CUF_REDUCE_MINLOC] = "minloc", [CUF_REDUCE_DOT_PRODUCT] = "dot_product"};

static Status add_operand(CufReductionPlan *plan, int operand, Section *section, int first,
                          Stream *stream) {
    Allocation allocation = {0};
    if (cufrt_element_count(section))
        TRY(cufrt_place_section(section, &allocation));
    *stream = *stream ?: allocation.stream;
    for (int d = 0; d < section->rank; d++) {
        int place = d == first ? 0 : d + (d < first);
        if (operand != ARRAY && section->extents[d] != plan->extents[place])
            return cufrt_explain(STATUS_INVALID_VALUE,
                                 "its arguments differ in the extent of dimension %d", d + 1);
        plan->extents[place] = section->extents[d];
        plan->strides[operand][place] =
            section->strides[d] / (operand == MASK ? 1 : section->element_size);
    }
    plan->is_contiguous &= operand != MASK && cufrt_is_contiguous(section);
    return STATUS_OK;
}

static void *allocate_result(CufDescriptor *result, const int64_t *extents, const char *site) {
    cuf_allocate_(result, CUF_MEMORY_HOST, NULL, extents, site, NULL, NULL);
    return result->base;
}

// Integers are little-endian, so the low bytes of a position are that of any kind.
static void put_position(const CufDescriptor *result, int64_t index, int64_t position) {
    memcpy(result->base + (index * result->element_size), &position, result->element_size);
}

void cuf_reduce_(int32_t operation, CufReducer *reducer, CufDescriptor *result, const char *site,
                 const CufDescriptor *array, const CufDescriptor *other, const CufDescriptor *mask,
                 const int64_t *dim, const int64_t *back, const int64_t *stream) {
    if (dim && (*dim < 1 || *dim > array->rank))
        cufrt_stop(site, "DIM is %ld, but the array has rank %d", *dim, array->rank);
    CufReductionPlan plan = {.operation = operation,
                             .has_mask = mask != NULL,
                             .has_dim = dim && array->rank > 1,
                             .back = back && *back,
                             .is_contiguous = true,
                             .rank = array->rank};
    const CufDescriptor *given[OPERANDS] = {array, other, mask};
    Section sections[OPERANDS] = {0};
    Stream tied = NULL;
    for (int i = 0; i < OPERANDS; i++)
        if (given[i]) {
            sections[i] = cufrt_section_of(given[i], CUF_MEMORY_DEVICE);
            for (int d = 0; !given[i]->base && d < sections[i].rank; d++)
                sections[i].extents[d] = 0; // it is not allocated, so it counts as empty
            cufrt_require(
                WHEN_READY(add_operand(&plan, i, &sections[i], dim ? (int)*dim - 1 : 0, &tied)),
                site, "reduce a device array");
        }
    plan.stream = stream ? *stream : (int64_t)(tied ?: cufrt_default_stream());
    plan.count = plan.has_dim ? plan.extents[0] : cufrt_element_count(&sections[ARRAY]);
    plan.results = 1;
    for (int d = 1; plan.has_dim && d < plan.rank; d++)
        plan.results *= plan.extents[d];

    bool locates = operation == CUF_REDUCE_MAXLOC || operation == CUF_REDUCE_MINLOC;
    void *values = allocate_result(result, plan.has_dim ? plan.extents + 1 : &plan.rank, site);
    int64_t *positions = malloc((plan.results + 1) * sizeof *positions);
    if (!positions)
        cufrt_stop(site, "cannot reduce a device array: out of memory");
    _Alignas(LARGEST_ELEMENT) char unused[LARGEST_ELEMENT];
    TraceSpan span = cufrt_begin_span((Stream)plan.stream);
    reducer(&plan, sections[ARRAY].address, sections[OTHER].address ?: sections[ARRAY].address,
            sections[MASK].address ?: sections[ARRAY].address, locates ? unused : values,
            positions);
    int64_t bytes = 0;
    for (int i = 0; i < OPERANDS; i++)
        bytes += cufrt_element_count(&sections[i]) * sections[i].element_size;
    cufrt_end_span(span, STATUS_OK, site, bytes, "reduction %s", names[operation]);
    for (int64_t i = 0; locates && dim && i < plan.results; i++)
        put_position(result, i, positions[i]);
    int64_t rest = locates ? positions[0] - 1 : 0;
    for (int d = 0; locates && !dim && d < plan.rank; d++) {
        put_position(result, d, rest < 0 ? 0 : (rest % plan.extents[d]) + 1);
        rest = rest < 0 ? rest : rest / plan.extents[d];
    }
    free(positions);
}

int32_t cuf_await_reduction(Stream stream) {
    return WHEN_READY(cufrt_await(stream));
}

// A wait would spoil a capture. The query fails for the legacy stream if a wait for it would.
static Status await_unless_captured(Stream stream) {
    unsigned state;
    if (cufrt_backend->graphs->get_capture_state(cufrt_device(), stream, &state) ||
        state != CAPTURE_NONE)
        return STATUS_OK;
    unsigned mode = cufrt_relax_capture();
    Status status = cufrt_await(stream);
    cufrt_restore_capture(mode);
    return status;
}

void cuf_await_managed_(const CufDescriptor *array, const char *site) {
    Allocation allocation;
    if (array && cufrt_find_allocation(array->base, &allocation) &&
        allocation.memory == CUF_MEMORY_MANAGED)
        cufrt_require(
            WHEN_READY(await_unless_captured(allocation.stream ?: cufrt_default_stream())), site,
            "reduce a managed array");
}
