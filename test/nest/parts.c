// The parts that a launch chooses for a kernel whose loop can be spread.
//
// RUN: %cc_rt %s -o %t
// RUN: env CUF_DEVICE=cpu CUF_SCHEDULE= %t
#include "../runtime/Inputs/support.h"
#include "rt/include/cufrt_spreading.h"
#include "rt/launch/spreading.h"

typedef struct Parameters {
    char *stored, *loaded;
    int32_t trips, word;
} Parameters;

static const CufParameter arrays[] = {
    {.form = CUF_FORM_ADDRESS, .size = 1, .aliasing = CUF_IS_STORED},
    {.form = CUF_FORM_ADDRESS, .size = 1, .offset = offsetof(Parameters, loaded)}};
static const CufTripTerm term = {offsetof(Parameters, trips), sizeof(int32_t), CUF_TRIP_SCALE};
static CufSpreading spreading = {.word_offset = offsetof(Parameters, word),
                                 .phases = 1,
                                 .trip_cost = 100,
                                 .trips_are_known = true,
                                 .term_count = 1,
                                 .terms = &term};
static CufKernel kernel = {.parameters = arrays,
                           .parameter_count = 2,
                           .flags = CUF_KERNEL_SPREADS | CUF_KERNEL_HAS_GPU_SCHEDULE,
                           .spreading = &spreading};
static char memory[2], *loaded = memory + 1;
static int variant = CUF_VARIANT_USUAL;

static int parts(int32_t x, int32_t z, int32_t trips) {
    Parameters parameters = {memory, loaded, trips, 0};
    cufrt_choose_parts(&(Launch){.kernel = &kernel,
                                 .variant = variant,
                                 .grid = {x, 1, z},
                                 .block = {64, 1, 1},
                                 .parameters = &parameters});
    return 1 << parameters.word;
}

int main(void) {
    enum { FULL = 1 << 24 };
    EXPECT(cufrt_start() == STATUS_OK);
    EXPECT(parts(1, 1, 100) == 64);
    EXPECT(parts(1, 1, 1) == 1 && parts(1, 1, -5) == 1);
    EXPECT(parts(FULL, 1, 100) == 1);

    spreading.is_cyclic = true;
    EXPECT(parts(FULL, 1, 100) == 32 && parts(FULL, 1, 5) == 4);
    EXPECT(parts(FULL, MAX_GRID_YZ / 2, 100) == 2 && parts(FULL, MAX_GRID_YZ, 100) == 1);

    spreading.is_cyclic = false;
    spreading.phases = 2;
    EXPECT(parts(1, 1, 3) == 1 && parts(1, 1, 100) == 64);

    variant = CUF_VARIANT_GENERAL;
    EXPECT(parts(1, 1, 100) == 1);
    variant = CUF_VARIANT_USUAL;
    loaded = memory;
    EXPECT(parts(1, 1, 100) == 1);
}
