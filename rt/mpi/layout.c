#include "rt/mpi/layout.h"

#include "rt/mpi/library.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

void *cufrt_mpi_require_memory(void *allocated) {
    if (!allocated)
        cufrt_stop(NULL, "cannot stage a buffer for MPI: out of host memory");
    return allocated;
}

static void add_piece(Layout *layout, Piece piece) {
    int64_t begin = piece.offset, end = piece.offset + piece.width;
    for (int i = 0; i < piece.rank; i++)
        *(piece.strides[i] < 0 ? &begin : &end) += (piece.extents[i] - 1) * piece.strides[i];
    if (!layout->count || begin < layout->begin)
        layout->begin = begin;
    if (!layout->count || end > layout->end)
        layout->end = end;
    if (!layout->pieces || layout->count == layout->capacity) {
        layout->capacity = 2 * layout->capacity + 1;
        layout->pieces =
            cufrt_mpi_require_memory(realloc(layout->pieces, layout->capacity * sizeof piece));
    }
    layout->pieces[layout->count++] = piece;
}

void cufrt_layout_add_bytes(Layout *layout, int64_t offset, int64_t size) {
    if (size <= 0)
        return;
    Piece *last = layout->count ? &layout->pieces[layout->count - 1] : NULL;
    if (last && !last->rank && last->offset + last->width == offset) {
        offset = last->offset;
        size += last->width;
        layout->count--;
    }
    add_piece(layout, (Piece){.offset = offset, .width = size});
}

// ---- One item of a type with gaps ----

static bool have_one_shape(const Piece *a, const Piece *b) {
    return a->width == b->width && a->rank == b->rank &&
           !memcmp(a->extents, b->extents, sizeof a->extents) &&
           !memcmp(a->strides, b->strides, sizeof a->strides);
}

// Like pieces at equal distances become one, so that a face of an array is one copy.
static void fold_repeats(Layout *layout) {
    int64_t kept = 0;
    for (int64_t first = 0, next; first < layout->count; first = next) {
        Piece *pieces = layout->pieces, piece = pieces[first];
        next = first + 1;
        int64_t stride = next < layout->count ? pieces[next].offset - piece.offset : 0;
        while (next < layout->count && have_one_shape(&pieces[next], &piece) &&
               pieces[next].offset - pieces[next - 1].offset == stride)
            next++;
        if (next - first > 1) {
            piece.extents[piece.rank] = next - first;
            piece.strides[piece.rank++] = stride;
        }
        pieces[kept++] = piece;
    }
    layout->count = kept;
}

// MPI unpacks marks into zeros. That serves every constructor of types, however they are nested.
static Layout *trace_item(int32_t type, int64_t size, int64_t lower, int64_t span) {
    if (size > INT32_MAX)
        cufrt_stop(NULL, "cannot stage a buffer for MPI: its datatype has gaps and exceeds 2 GiB");
    char *marks = memset(cufrt_mpi_require_memory(malloc(size)), 1, size);
    char *image = cufrt_mpi_require_memory(calloc(span + 1, 1));
    ASK_MPI(unpack, marks, &(int32_t){size}, &(int32_t){0}, (void *)((uintptr_t)image - lower),
            &(int32_t){1}, &type, &cufrt_mpi()->constants.comm_self);
    Layout *layout = cufrt_mpi_require_memory(calloc(1, sizeof *layout));
    for (const char *run = image; (run = memchr(run, 1, image + span - run));) {
        int64_t width = (int64_t)strlen(run);
        cufrt_layout_add_bytes(layout, lower + (run - image), width);
        run += width;
    }
    free(marks);
    free(image);
    for (int rank = 1; rank < PIECE_RANK; rank++)
        fold_repeats(layout);
    return layout;
}

// The result is an attribute of the type, which MPI drops when the type is freed.
static void copy_nothing(int32_t *type, int32_t *key, intptr_t *state, intptr_t *value,
                         intptr_t *copy, int32_t *is_copied, int32_t *error) {
    (void)type, (void)key, (void)state, (void)value, (void)copy;
    *is_copied = *error = 0;
}

static void delete_item(int32_t *type, int32_t *key, Layout **item, intptr_t *state,
                        int32_t *error) {
    (void)type, (void)key, (void)state;
    free((*item)->pieces);
    free(*item);
    *error = 0;
}

static const Layout *item_of(int32_t type, int64_t size, int64_t lower, int64_t span) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int32_t key, has_key;
    static intptr_t state;
    pthread_mutex_lock(&lock);
    if (!has_key)
        ASK_MPI(type_create_keyval, (void *)copy_nothing, delete_item, &key, &state);
    has_key = true;
    Layout *item = NULL;
    int32_t is_known = false;
    ASK_MPI(type_get_attr, &type, &key, &item, &is_known);
    if (!is_known) {
        item = trace_item(type, size, lower, span);
        ASK_MPI(type_set_attr, &type, &key, &item);
    }
    pthread_mutex_unlock(&lock);
    return item;
}

void cufrt_layout_add_items(Layout *layout, int32_t type, int64_t count, int64_t offset,
                            int64_t index) {
    if (count <= 0)
        return;
    int64_t size = 0, lower = 0, extent = 0, span = 0;
    ASK_MPI(type_size_x, &type, &size);
    ASK_MPI(type_get_extent, &type, &lower, &extent);
    ASK_MPI(type_get_true_extent, &type, &lower, &span);
    offset += index * extent;
    if (size == 0 || (size == span && span == extent)) {
        cufrt_layout_add_bytes(layout, offset + lower, count * size);
        return;
    }
    Layout dense = {.pieces = &(Piece){.offset = lower, .width = size}, .count = 1};
    const Layout *item = size == span ? &dense : item_of(type, size, lower, span);
    layout->is_interleaved |= count > 1 && llabs(extent) < span;
    for (int64_t i = 0; i < item->count; i++) {
        Piece piece = item->pieces[i];
        piece.offset += offset;
        piece.extents[piece.rank] = count;
        piece.strides[piece.rank] = extent;
        piece.rank += count > 1;
        add_piece(layout, piece);
    }
}
