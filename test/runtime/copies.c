// Assignments of random sections agree with a copy made an element at a time: any strides and
// order of dimensions, every pair of memories, overlap, and fills.
//
// RUN: %cc_rt -O1 %s -o %t
// RUN: env CUF_DEVICE=cpu CUF_STRICT=1 %t
// RUN: %if gpu %{ env CUF_DEVICE=gpu %t %}
#include "Inputs/support.h"

enum { RANK = 4, SIDE = 7, ELEMENTS = SIDE * SIDE * SIDE * SIDE, LARGEST_ELEMENT = 24 };
enum { INTS_EACH = ELEMENTS * LARGEST_ELEMENT / sizeof(int), ROUNDS = 3000 };

static int choose(int count) {
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (int)((state >> 33) % count);
}

// Returns the offset of the first element.
static int64_t choose_section(CufDescriptor *section, const int *extents) {
    int64_t strides[RANK] = {1, SIDE, SIDE * SIDE, SIDE * SIDE * SIDE}, first = 0;
    if (choose(4) == 0) {
        int other = choose(RANK);
        strides[0] = strides[other];
        strides[other] = 1;
    }
    for (int i = 0; i < section->rank; i++) {
        int most_step = extents[i] > 1 ? (SIDE - 1) / (extents[i] - 1) : 1;
        int step = choose(2) ? 1 : 1 + choose(most_step), reach = step * (extents[i] - 1);
        bool backwards = choose(6) == 0;
        first += (choose(SIDE - reach) + (backwards ? reach : 0)) * strides[i];
        section->dimensions[i] =
            (struct CufDimension){(backwards ? -step : step) * strides[i], 1, extents[i]};
    }
    return first * section->element_size;
}

static int64_t offset_of(const CufDescriptor *section, int64_t element) {
    int64_t offset = 0;
    for (int i = 0; i < section->rank; i++) {
        offset += element % section->dimensions[i].upper * section->dimensions[i].stride;
        element /= section->dimensions[i].upper;
    }
    return offset * section->element_size;
}

typedef struct Store {
    CufMemory memory;
    char *data;
    int expected[INTS_EACH];
} Store;

static void assign_once(Store *to, const Store *from) {
    static const int sizes[] = {1, 2, 3, 4, 8, 12, 16, LARGEST_ELEMENT};
    int size = sizes[choose(8)], rank = choose(RANK + 1), extents[RANK] = {0}, count = 1;
    for (int i = 0; i < rank; i++)
        count *= extents[i] = choose(3) ? 1 + choose(SIDE) : SIDE;
    Array target, source;
    int64_t target_first = choose_section(describe(&target, NULL, DERIVED, size, rank), extents);
    describe(&source, NULL, DERIVED, size, choose(4) ? rank : 0);
    int64_t source_first =
        source.d.rank ? choose_section(&source.d, extents) : choose(ELEMENTS) * size;
    target.d.base = to->data + target_first;
    source.d.base = from->data + source_first;
    cuf_assign_section_(&target.d, to->memory, &source.d, from->memory, "test.cuf:1");

    static int before[INTS_EACH], after[INTS_EACH];
    memcpy(before, from->expected, sizeof before);
    for (int i = 0; i < count; i++)
        memcpy((char *)to->expected + target_first + offset_of(&target.d, i),
               (char *)before + source_first + offset_of(&source.d, i), size);
    download(after, to->data, INTS_EACH);
    EXPECT(memcmp(after, to->expected, sizeof after) == 0);
}

static void test_random_sections(void) {
    static Store stores[] = {{.memory = CUF_MEMORY_HOST},
                             {.memory = CUF_MEMORY_PINNED},
                             {.memory = CUF_MEMORY_MANAGED},
                             {.memory = CUF_MEMORY_DEVICE},
                             {.memory = CUF_MEMORY_DEVICE}};
    enum { STORES = sizeof stores / sizeof *stores };
    for (int i = 0; i < STORES; i++)
        stores[i].data = allocate_ints(stores[i].memory, INTS_EACH);
    for (int round = 0; round < ROUNDS; round++) {
        // Fills would make the data uniform in the end.
        for (int i = 0; round % 10 == 0 && i < STORES; i++) {
            for (int k = 0; k < INTS_EACH; k++)
                stores[i].expected[k] = choose(INT32_MAX);
            upload(stores[i].data, stores[i].expected, INTS_EACH);
        }
        Store *to = &stores[choose(STORES)];
        assign_once(to, &stores[choose(STORES)]);
    }
}

// Sections of any two shapes are said to overlap only if they share a byte.
static void test_overlap(void) {
    static char array[ELEMENTS * LARGEST_ELEMENT];
    for (int round = 0; round < ROUNDS; round++) {
        Array sides[2];
        bool shares = false;
        memset(array, 0, sizeof array);
        for (int side = 0; side < 2; side++) {
            int size = 4 << choose(2), rank = choose(RANK), extents[RANK] = {0}, count = 1;
            for (int i = 0; i < rank; i++)
                count *= extents[i] = 1 + choose(SIDE);
            CufDescriptor *section = describe(&sides[side], NULL, DERIVED, size, rank);
            section->base = array + choose_section(section, extents);
            for (int i = 0; i < count * size; i++) {
                char *byte = section->base + offset_of(section, i / size) + (i % size);
                shares |= side && *byte;
                *byte |= (char)!side;
            }
        }
        EXPECT(cuf_overlaps_(&sides[0].d, &sides[1].d, false) == shares);
        EXPECT(!cuf_overlaps_(&sides[0].d, &sides[0].d, true));
    }
}

// More axes than one launch has, and enough elements for threads to share or take in groups.
static void test_many_axes(void) {
    enum { AXES = 11, COUNT = 177147, LONG = 1200001 }; // 3 ** 11
    static int values[LONG];
    int *a = allocate_ints(CUF_MEMORY_DEVICE, LONG), *b = allocate_ints(CUF_MEMORY_DEVICE, LONG);
    for (int i = 0; i < LONG; i++)
        values[i] = i;
    upload(a, values, LONG);
    cuf_assign_section_(INTS(b, LONG), CUF_MEMORY_DEVICE, STRIDED(a + LONG - 1, LONG, -1),
                        CUF_MEMORY_DEVICE, "");
    Array target, source;
    describe(&target, b, INTEGER, sizeof(int), AXES);
    describe(&source, a, INTEGER, sizeof(int), AXES);
    for (int i = 0, stride = 1; i < AXES; i++, stride *= 3)
        target.d.dimensions[i] = source.d.dimensions[i] = (struct CufDimension){stride, 1, 2};
    cuf_assign_section_(&target.d, CUF_MEMORY_DEVICE, &source.d, CUF_MEMORY_DEVICE, "");
    download(values, b, LONG);
    for (int i = 0; i < LONG; i++) {
        bool is_chosen = i < COUNT;
        for (int rest = i; rest; rest /= 3)
            is_chosen &= rest % 3 < 2;
        EXPECT(values[i] == (is_chosen ? i : LONG - 1 - i));
    }
}

// Longer than the seed that a fill starts from, and no power of two.
static void test_long_fills(void) {
    enum { COUNT = 100003 };
    static double values[COUNT + 1];
    void *data = allocate_ints(CUF_MEMORY_DEVICE, 2 * (COUNT + 1));
    Array target;
    describe(&target, data, REAL, sizeof(double), 1);
    target.d.dimensions[0] = (struct CufDimension){1, 1, COUNT + 1};
    cuf_assign_section_(&target.d, CUF_MEMORY_DEVICE, SCALAR(double, REAL, 0), CUF_MEMORY_HOST, "");
    target.d.dimensions[0].upper = COUNT;
    cuf_assign_section_(&target.d, CUF_MEMORY_DEVICE, SCALAR(double, REAL, 0.1), CUF_MEMORY_HOST,
                        "");
    download((int *)values, data, 2 * (COUNT + 1));
    for (int i = 0; i <= COUNT; i++)
        EXPECT(values[i] == (i < COUNT ? 0.1 : 0));
}

int main(void) {
    test_random_sections();
    test_overlap();
    test_many_axes();
    test_long_fills();
    cuf_assign_section_(INTS(NULL, 0), CUF_MEMORY_DEVICE, INTS(NULL, 0), CUF_MEMORY_HOST,
                        "empty is fine");
}
