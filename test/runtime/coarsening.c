// Which launches take a kernel's coarse copy, and the grid and the parameter that it then gets.
//
// RUN: %cc_rt %s -o %t
// RUN: env -u CUF_SCHEDULE CUF_DEVICE=cpu %t
#include "Inputs/support.h"

#include "rt/core/errors.h"
#include "rt/launch/coarsening.h"

static CufImage image = {.abi_version = CUF_ABI_VERSION};
static CufCoarsening how = {.axis = 1, .factor = 4};
static CufKernel coarse = {.image = &image, .parameter_bytes = 12, .coarsening = &how};
static CufKernel kernel = {.image = &image,
                           .parameter_bytes = 5,
                           .flags = CUF_KERNEL_COARSENS,
                           .coarse_kernels = {&coarse}};

static bool is_backward;

// The copy's blocks on its axis; 0 if the launch is left as it was.
static int blocks_of(Launch launch) {
    int32_t parameters[] = {7, -1, -1}, extent = launch.grid[1];
    launch.kernel = &kernel;
    launch.parameters = parameters;
    cufrt_coarsen(&launch);
    bool is_coarse = launch.kernel == &coarse;
    EXPECT(parameters[0] == 7 && parameters[1] == (is_coarse ? 0xff : -1));
    is_backward = is_coarse && parameters[2] == -1 - extent;
    if (is_coarse) { // as for a specialised copy with another factor
        Launch other = launch;
        cufrt_change_factor(&other, 2);
        EXPECT(other.grid[1] == (extent + 1) / 2 &&
               cufrt_suits_factor(&other, 8) == (extent == 16));
    }
    EXPECT(is_coarse ? is_backward || parameters[2] == extent : launch.grid[1] == extent);
    return is_coarse ? launch.grid[1] : 0;
}

#define BLOCKS(y, threads, ...)                                                                    \
    blocks_of((Launch){.grid = {1024, y, 1}, .block = {(threads) / 2, 2, 1}, __VA_ARGS__})

int main(void) {
    EXPECT(cufrt_ready() == STATUS_OK);
    EXPECT(BLOCKS(16, 64) == 4 && BLOCKS(17, 64) == 5 && BLOCKS(4, 256) == 1);
    EXPECT(!BLOCKS(15, 64) && !BLOCKS(5, 1024));
    EXPECT(!BLOCKS(16, 64, .variant = CUF_VARIANT_GENERAL));
    EXPECT(!BLOCKS(16, 64, .dynamic_shared_bytes = 8));
    EXPECT(BLOCKS(16, 64) && !is_backward);

    // A small launch does not count, and a large one of the original goes forwards.
    how.alternates = true;
    EXPECT(BLOCKS(16, 64) && is_backward);
    EXPECT(!BLOCKS(1, 64) && BLOCKS(16, 64) && !is_backward);
    EXPECT(BLOCKS(16, 64) && !BLOCKS(5, 1024) && BLOCKS(16, 64) && is_backward);

    Launch narrow = {.grid = {1024, 16, 1}, .block = {8, 8, 8}};
    EXPECT(!blocks_of(narrow));
    how.largest_block = 64;
    EXPECT(BLOCKS(16, 64) && !BLOCKS(16, 128));
    how.block_extent = 2;
    EXPECT(BLOCKS(16, 64));
    how.block_extent = 3;
    EXPECT(!BLOCKS(16, 64));
}
