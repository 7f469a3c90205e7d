// The routines of cuf_transfers.cuf. They see an operand as a sequence of bytes from its first
// element, so a strided one is packed first. The direction of a copy follows from its addresses.
#include "rt/core/errors.h"
#include "rt/core/ordering.h"
#include "rt/core/trace.h"
#include "rt/cudafor/cudafor.h"
#include "rt/memory/memory.h"
#include "rt/memory/peers.h"
#include "rt/memory/transfer.h"
#include "rt/memory/variables.h"

#include <stdlib.h>

enum { LAST_DIRECTION = 4 };

// Typed data, or an address as elements of one byte.
#define OPERAND(side) _Generic((side), Any: typed_operand, void *: untyped_operand)(side)

static Section typed_operand(Any data) {
    return cufrt_section_of(data, CUF_MEMORY_HOST);
}

static Section untyped_operand(void *address) {
    return (Section){.address = address, .is_exact = true, .element_size = 1};
}

// Slices of rows, counted in the target's elements.
typedef struct Rows {
    int64_t width, count, slices;
    struct Spacing {
        int64_t pitch, rows; // from one row to the next, and from one slice to the next
    } target, source;
} Rows;

static Rows one_row(Any count) {
    int64_t width = cufrt_integer(count, NULL, "a count");
    return (Rows){width, 1, 1, {width, 1}, {width, 1}};
}

static Rows pitched_rows(Any target_pitch, Any source_pitch, Any width, Any height) {
    int64_t count = cufrt_integer(height, NULL, "a height");
    return (Rows){cufrt_integer(width, NULL, "a width"),
                  count,
                  1,
                  {cufrt_integer(target_pitch, NULL, "a pitch"), count},
                  {cufrt_integer(source_pitch, NULL, "a pitch"), count}};
}

static Rows sliced_rows(const PitchedPointer *target, const PitchedPointer *source, Triple extent) {
    return (Rows){
        extent.x, extent.y, extent.z, {target->pitch, target->rows}, {source->pitch, source->rows}};
}

static Status check_rows(Rows rows) {
    if (rows.width < 0 || rows.count < 0 || rows.slices < 0 ||
        (rows.slices > 1 && (rows.target.rows < rows.count || rows.source.rows < rows.count)))
        return STATUS_INVALID_VALUE;
    return rows.target.pitch < rows.width || rows.source.pitch < rows.width
               ? STATUS_INVALID_PITCH_VALUE
               : STATUS_OK;
}

static bool is_empty(Rows rows, int64_t unit) {
    return rows.width == 0 || rows.count == 0 || rows.slices == 0 || unit == 0;
}

typedef struct Order {
    Status invalid; // of the arguments that made it
    Stream stream;
    bool asynchronous;
} Order;

static Status check_direction_value(int64_t value) {
    return value < 0 || value > LAST_DIRECTION ? STATUS_INVALID_MEMCPY_DIRECTION : STATUS_OK;
}

static Status check_direction(Any direction) {
    return direction
               ? check_direction_value(cufrt_integer(direction, NULL, "the direction of a copy"))
               : STATUS_OK;
}

static Order synchronous(Any direction) {
    return (Order){check_direction(direction), cufrt_default_stream(), false};
}

static bool holds_stream(Any direction, int64_t stream_mark) {
    int64_t value = cufrt_integer(direction, NULL, "the direction of a copy");
    int64_t first_direction = stream_mark == CUF_DIRECTION_OR_STREAM ? 1 : LAST_BUILT_IN_STREAM + 1;
    return direction->element_size == sizeof(Stream) && stream_mark != CUF_DIRECTION_ALONE &&
           (value < first_direction || value > LAST_DIRECTION);
}

// The direction can be left out with no keyword on the stream, which is told by its kind and value.
static Order asynchronous(Any direction, Any stream) {
    int64_t mark = direction && stream ? cufrt_integer(stream, NULL, "a stream") : 0;
    if (mark == CUF_DIRECTION_ALONE || mark == CUF_DIRECTION_OR_STREAM)
        stream = NULL;
    if (!stream && direction && holds_stream(direction, mark))
        return asynchronous(NULL, direction);
    return (Order){check_direction(direction), cufrt_stream_argument(stream), true};
}

// ---- Operands ----

typedef struct Operand {
    Section given;
    Section rows; // the bytes that are used, in `given` or in `packed`
    Allocation allocation;
    void *packed;
} Operand;

static Status place(Operand *operand, Section *section, Stream stream) {
    section->memory = cufrt_memory_at(section->address);
    return cufrt_place_section(section, &operand->allocation)
               ?: cufrt_order_with_owner(section, &operand->allocation, stream);
}

// The bytes of a placed array, with any padding that it kept when an assignment shortened it.
static int64_t room_of(const Operand *operand) {
    const Allocation *own = &operand->allocation;
    if (own->address == operand->given.address && own->owner == OWNER_FORTRAN)
        return (int64_t)own->size;
    return cufrt_element_count(&operand->given) * operand->given.element_size;
}

static Status pack(Operand *operand, int64_t used_bytes, Stream stream) {
    Section *given = &operand->given;
    int64_t size = cufrt_element_count(given) * given->element_size;
    if (used_bytes > size)
        return STATUS_INVALID_VALUE;
    TRY(place(operand, given, stream));
    if (!(operand->packed = malloc(size)))
        return STATUS_MEMORY_ALLOCATION;
    operand->rows.address = operand->packed;
    Section packed = cufrt_packed_section(given, operand->packed, CUF_MEMORY_HOST);
    TRY(cufrt_copy_section(&packed, given, stream));
    return cufrt_await(stream);
}

static Status open_operand(Operand *operand, Rows rows, struct Spacing spacing, int64_t unit,
                           Stream stream) {
    int64_t pitch, slice_pitch, reach;
    if (__builtin_mul_overflow(spacing.pitch, unit, &pitch) ||
        __builtin_mul_overflow(pitch, rows.slices > 1 ? spacing.rows : rows.count, &slice_pitch) ||
        __builtin_mul_overflow(slice_pitch, rows.slices, &reach))
        return STATUS_INVALID_VALUE;
    if ((rows.count > 1 || rows.slices > 1) && pitch > MAX_PITCH)
        return STATUS_INVALID_PITCH_VALUE;
    operand->rows = (Section){.address = operand->given.address,
                              .is_exact = operand->given.is_exact,
                              .element_size = unit,
                              .rank = rows.slices > 1 ? 3 : 2,
                              .extents = {rows.width, rows.count, rows.slices},
                              .strides = {unit, pitch, slice_pitch}};
    int64_t used_bytes = reach - pitch + rows.width * unit;
    if (!cufrt_is_contiguous(&operand->given))
        return pack(operand, used_bytes, stream);
    TRY(place(operand, &operand->rows, stream));
    // A count that suits the target's elements may pass the end of a source with smaller ones. An
    // assumed-size array has no size to check.
    int64_t room = room_of(operand);
    bool overruns =
        operand->given.element_size != unit && operand->given.rank && room > 0 && used_bytes > room;
    return overruns ? STATUS_INVALID_VALUE : STATUS_OK;
}

static Status finish_target(const Operand *target, Stream stream) {
    if (target->packed) {
        Section packed = cufrt_packed_section(&target->given, target->packed, CUF_MEMORY_HOST);
        TRY(cufrt_copy_section(&target->given, &packed, stream));
    }
    return cufrt_after_write(&target->allocation, stream);
}

static Status close_operand(Operand *operand, Stream stream) {
    Status status = operand->packed
                        ? cufrt_await(stream)
                        : cufrt_order_with_owner(&operand->rows, &operand->allocation, stream);
    free(operand->packed);
    return status;
}

// As in CUDA, a synchronous routine does not wait if the host cannot see either side.
static bool is_hidden_from_host(const Operand *operand) {
    return operand->rows.memory >= CUF_MEMORY_DEVICE &&
           (operand->allocation.address ||
            !cufrt_backend->memory->locate(cufrt_device(), operand->rows.address).host_address);
}

// ---- Copies ----

static struct BoxSide side_of(const Section *rows) {
    return (struct BoxSide){rows->address, rows->strides[1], rows->strides[2]};
}

static Status copy_operands(Operand *target, Operand *source, Rows rows, Order order) {
    int64_t unit = target->given.element_size;
    TRY(order.invalid);
    TRY(check_rows(rows));
    if (is_empty(rows, unit))
        return STATUS_OK;
    TRY(open_operand(target, rows, rows.target, unit, order.stream));
    TRY(open_operand(source, rows, rows.source, unit, order.stream));

    if (cufrt_may_overlap(&target->rows, &source->rows)) {
        TRY(cufrt_copy_section(&target->rows, &source->rows, order.stream));
    } else {
        // One box even for narrow rows, so that an asynchronous copy stays so.
        Box box = {side_of(&target->rows), side_of(&source->rows), rows.width * unit, rows.count,
                   rows.slices};
        TRY(cufrt_backend->copy(cufrt_device(), &box, order.stream));
    }
    TRY(finish_target(target, order.stream));
    if (is_hidden_from_host(target) && is_hidden_from_host(source))
        return STATUS_OK;
    if (!order.asynchronous)
        return cufrt_await(order.stream);
    // C code may have pinned the memory, and some systems copy even pageable memory later.
    cufrt_note_host_observer(CUF_MEMORY_HOST);
    return STATUS_OK;
}

static TraceSpan begin_span(Rows rows, Order order) {
    bool runs = cufrt_tracing && !order.invalid && !is_empty(rows, 1) && !cufrt_ready();
    return runs ? cufrt_open_span(order.stream) : (TraceSpan){0};
}

static int32_t copy(Section target_data, Section source_data, Rows rows, Order order) {
    Operand target = {.given = target_data}, source = {.given = source_data};
    TraceSpan span = begin_span(rows, order);
    Status status = WHEN_READY(copy_operands(&target, &source, rows, order));
    cufrt_end_copy_span(span, status, cufrt_take_site(),
                        order.asynchronous ? "cudaMemcpyAsync" : "cudaMemcpy", &target.rows,
                        &source.rows);
    Status target_closed = close_operand(&target, order.stream);
    Status source_closed = close_operand(&source, order.stream);
    return cufrt_answer(status ?: target_closed ?: source_closed);
}

#define DEFINE_COPIES(suffix, Side)                                                                \
    int32_t cuf_memcpy##suffix(Side target, Side source, Any count, Any direction) {               \
        return copy(OPERAND(target), OPERAND(source), one_row(count), synchronous(direction));     \
    }                                                                                              \
    int32_t cuf_memcpy_async##suffix(Side target, Side source, Any count, Any direction,           \
                                     Any stream) {                                                 \
        return copy(OPERAND(target), OPERAND(source), one_row(count),                              \
                    asynchronous(direction, stream));                                              \
    }                                                                                              \
    int32_t cuf_memcpy_2d##suffix(Side target, Any target_pitch, Side source, Any source_pitch,    \
                                  Any width, Any height, Any direction) {                          \
        return copy(OPERAND(target), OPERAND(source),                                              \
                    pitched_rows(target_pitch, source_pitch, width, height),                       \
                    synchronous(direction));                                                       \
    }                                                                                              \
    int32_t cuf_memcpy_2d_async##suffix(Side target, Any target_pitch, Side source,                \
                                        Any source_pitch, Any width, Any height, Any direction,    \
                                        Any stream) {                                              \
        return copy(OPERAND(target), OPERAND(source),                                              \
                    pitched_rows(target_pitch, source_pitch, width, height),                       \
                    asynchronous(direction, stream));                                              \
    }
EACH_COPY_SPECIFIC(DEFINE_COPIES)

// The part that is used must be inside the rows, and inside the slices if it spans several.
static Status find_corner(const PitchedPointer *pointer, Triple at, Triple extent,
                          Section *corner) {
    *corner = untyped_operand(pointer->address);
    if (!pointer->address || at.x < 0 || at.y < 0 || at.z < 0 || pointer->pitch < 0 ||
        pointer->pitch > MAX_PITCH || (at.x > 0 && extent.x > pointer->pitch - at.x) ||
        ((at.z > 0 || extent.z > 1) && (pointer->rows < 0 || extent.y > pointer->rows - at.y)))
        return STATUS_INVALID_VALUE;
    int64_t offset;
    Allocation allocation;
    if (__builtin_mul_overflow(at.z, pointer->rows, &offset) ||
        __builtin_add_overflow(offset, at.y, &offset) ||
        __builtin_mul_overflow(offset, pointer->pitch, &offset) ||
        __builtin_add_overflow(offset, at.x, &offset) ||
        (cufrt_find_allocation(pointer->address, &allocation) &&
         offset >= allocation.address + allocation.size - corner->address))
        return STATUS_INVALID_VALUE;
    corner->address += offset;
    return STATUS_OK;
}

static int32_t copy_3d(const Copy3D *given, Order order) {
    Section target = {0}, source = {0};
    Rows rows = sliced_rows(&given->target.pointer, &given->source.pointer, given->extent);
    if (given->target.array || given->source.array)
        order.invalid = STATUS_NOT_SUPPORTED;
    else if (!(order.invalid = check_direction_value(given->direction)) && !is_empty(rows, 1))
        order.invalid =
            find_corner(&given->target.pointer, given->target.position, given->extent, &target)
                ?: find_corner(&given->source.pointer, given->source.position, given->extent,
                               &source);
    return copy(target, source, rows, order);
}

int32_t cuf_memcpy_3d_(const Copy3D *given) {
    return copy_3d(given, synchronous(NULL));
}

int32_t cuf_memcpy_3d_async_(const Copy3D *given, Any stream) {
    return copy_3d(given, asynchronous(NULL, stream));
}

// cudaMemcpyPeer is ordered with all the work of both devices.
static Order between_peers(int target_device, int source_device) {
    Order order = {.stream = cufrt_default_stream()};
    order.invalid = cufrt_check_device(target_device)
                        ?: cufrt_check_device(source_device)
                        ?: cufrt_backend->synchronize(target_device)
                        ?: cufrt_backend->synchronize(source_device);
    return order;
}

static Order between_peers_in(int target_device, int source_device, Any stream) {
    return (Order){cufrt_check_device(target_device) ?: cufrt_check_device(source_device),
                   cufrt_stream_argument(stream), true};
}

static int32_t copy_between_peers(Section target, Section source, Any count, Order order) {
    int32_t status = copy(target, source, one_row(count), order);
    return status || order.asynchronous ? status : cufrt_answer(cufrt_await(order.stream));
}

int32_t cuf_memcpy_peer_(Any target, int32_t target_device, Any source, int32_t source_device,
                         Any count) {
    return copy_between_peers(OPERAND(target), OPERAND(source), count,
                              between_peers(target_device, source_device));
}

int32_t cuf_memcpy_peer_dd_(void *target, int32_t target_device, void *source,
                            int32_t source_device, Any count) {
    return copy_between_peers(OPERAND(target), OPERAND(source), count,
                              between_peers(target_device, source_device));
}

int32_t cuf_memcpy_peer_async_(Any target, int32_t target_device, Any source, int32_t source_device,
                               Any count, Any stream) {
    return copy_between_peers(OPERAND(target), OPERAND(source), count,
                              between_peers_in(target_device, source_device, stream));
}

int32_t cuf_memcpy_peer_async_dd_(void *target, int32_t target_device, void *source,
                                  int32_t source_device, Any count, Any stream) {
    return copy_between_peers(OPERAND(target), OPERAND(source), count,
                              between_peers_in(target_device, source_device, stream));
}

// ---- Symbols ----

// A symbol is any contiguous data in the runtime's device, constant or managed memory.
static Status find_symbol(Any symbol, Section *data, Allocation *allocation) {
    *data = typed_operand(symbol);
    data->address = cufrt_on_own_device(data->address);
    return cufrt_find_allocation(data->address, allocation) &&
                   !cufrt_is_host_memory(allocation->memory) && cufrt_is_contiguous(data)
               ? STATUS_OK
               : STATUS_INVALID_SYMBOL;
}

static Status find_element(Any symbol, Any given_offset, Section *element) {
    Allocation allocation;
    TRY(find_symbol(symbol, element, &allocation));
    int64_t offset = given_offset ? cufrt_integer(given_offset, NULL, "an offset") : 0;
    if (offset < 0 || __builtin_mul_overflow(offset, element->element_size, &offset) ||
        offset >= allocation.address + allocation.size - element->address)
        return STATUS_INVALID_VALUE;
    element->address += offset;
    element->rank = 0;
    return STATUS_OK;
}

static int32_t copy_symbol(bool is_target, Any symbol, Any other, Any count, Any offset,
                           Order order) {
    Section element;
    order.invalid = find_element(symbol, offset, &element) ?: order.invalid;
    return is_target ? copy(element, OPERAND(other), one_row(count), order)
                     : copy(OPERAND(other), element, one_row(count), order);
}

int32_t cuf_memcpy_to_symbol_(Any symbol, Any source, Any count, Any offset, Any direction) {
    return copy_symbol(true, symbol, source, count, offset, synchronous(direction));
}

int32_t cuf_memcpy_to_symbol_async_(Any symbol, Any source, Any count, Any offset, Any direction,
                                    Any stream) {
    return copy_symbol(true, symbol, source, count, offset, asynchronous(direction, stream));
}

int32_t cuf_memcpy_from_symbol_(Any target, Any symbol, Any count, Any offset, Any direction) {
    return copy_symbol(false, symbol, target, count, offset, synchronous(direction));
}

int32_t cuf_memcpy_from_symbol_async_(Any target, Any symbol, Any count, Any offset, Any direction,
                                      Any stream) {
    return copy_symbol(false, symbol, target, count, offset, asynchronous(direction, stream));
}

int32_t cuf_get_symbol_address_(void **address, Any symbol) {
    Section data;
    Status status = find_symbol(symbol, &data, &(Allocation){0});
    *address = status ? NULL : data.address;
    return cufrt_answer(status);
}

int32_t cuf_get_symbol_size_(int64_t *size, Any symbol) {
    Section data;
    Status status = find_symbol(symbol, &data, &(Allocation){0});
    *size = status ? 0 : cufrt_element_count(&data) * data.element_size;
    return cufrt_answer(status);
}

// ---- Fills ----

static Status fill_operand(Operand *target, const void *value, Rows rows, Order order) {
    int64_t unit = target->given.element_size;
    if (!value || check_rows(rows))
        return STATUS_INVALID_VALUE;
    if (is_empty(rows, unit))
        return STATUS_OK;
    TRY(open_operand(target, rows, rows.target, unit, order.stream));
    if (!target->packed && target->rows.memory == CUF_MEMORY_HOST)
        return STATUS_INVALID_VALUE;
    TRY(cufrt_fill_section(&target->rows, value, order.stream));
    TRY(finish_target(target, order.stream));
    return order.asynchronous || is_hidden_from_host(target) ? STATUS_OK
                                                             : cufrt_await(order.stream);
}

static int32_t fill(Section target_data, const void *value, Rows rows, Order order) {
    Operand target = {.given = target_data};
    TraceSpan span = begin_span(rows, order);
    Status status = WHEN_READY(fill_operand(&target, value, rows, order));
    cufrt_end_copy_span(span, status, cufrt_take_site(),
                        order.asynchronous ? "cudaMemsetAsync" : "cudaMemset", &target.rows, NULL);
    Status closed = close_operand(&target, order.stream);
    return cufrt_answer(status ?: closed);
}

// The value has the target's type and kind. Zero is also taken in any other, as programs write it.
static int32_t fill_elements(Any target, Any value, Rows rows, Order order) {
    if (value->rank != 0)
        cufrt_stop(NULL, "the value given to cudaMemset must be a scalar");
    if (value->type == target->type && value->element_size == target->element_size)
        return fill(OPERAND(target), value->base, rows, order);
    for (int64_t i = 0; i < value->element_size; i++)
        if (value->base[i])
            cufrt_stop(NULL, "the value given to cudaMemset must have the array's type and kind");
    void *zero = calloc(1, target->element_size + 1);
    int32_t status = fill(OPERAND(target), zero, rows, order);
    free(zero);
    return status;
}

static int32_t fill_bytes(void *target, Any value, Rows rows, Order order) {
    uint8_t byte = (uint8_t)cufrt_integer(value, NULL, "the value given to cudaMemset");
    return fill(OPERAND(target), &byte, rows, order);
}

int32_t cuf_memset_(Any target, Any value, Any count) {
    return fill_elements(target, value, one_row(count), synchronous(NULL));
}

int32_t cuf_memset_d_(void *target, Any value, Any count) {
    return fill_bytes(target, value, one_row(count), synchronous(NULL));
}

int32_t cuf_memset_async_(Any target, Any value, Any count, Any stream) {
    return fill_elements(target, value, one_row(count), asynchronous(NULL, stream));
}

int32_t cuf_memset_async_d_(void *target, Any value, Any count, Any stream) {
    return fill_bytes(target, value, one_row(count), asynchronous(NULL, stream));
}

int32_t cuf_memset_2d_(Any target, Any pitch, Any value, Any width, Any height) {
    return fill_elements(target, value, pitched_rows(pitch, pitch, width, height),
                         synchronous(NULL));
}

int32_t cuf_memset_2d_d_(void *target, Any pitch, Any value, Any width, Any height) {
    return fill_bytes(target, value, pitched_rows(pitch, pitch, width, height), synchronous(NULL));
}

int32_t cuf_memset_2d_async_(Any target, Any pitch, Any value, Any width, Any height, Any stream) {
    return fill_elements(target, value, pitched_rows(pitch, pitch, width, height),
                         asynchronous(NULL, stream));
}

int32_t cuf_memset_2d_async_d_(void *target, Any pitch, Any value, Any width, Any height,
                               Any stream) {
    return fill_bytes(target, value, pitched_rows(pitch, pitch, width, height),
                      asynchronous(NULL, stream));
}

int32_t cuf_memset_3d_(const PitchedPointer *target, Any value, const Triple *extent) {
    return fill_bytes(target->address, value, sliced_rows(target, target, *extent),
                      synchronous(NULL));
}

int32_t cuf_memset_3d_async_(const PitchedPointer *target, Any value, const Triple *extent,
                             Any stream) {
    return fill_bytes(target->address, value, sliced_rows(target, target, *extent),
                      asynchronous(NULL, stream));
}
