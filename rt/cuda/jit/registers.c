#include "rt/cuda/jit/registers.h"

#include "rt/core/least.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A multiprocessor has four schedulers, each with its own registers for the warps that it runs.
enum {
    SCHEDULERS = 4,
    SCHEDULER_REGISTERS = 16384,
    REGISTER_UNIT = 8,
    FEWEST_REGISTERS = 32,
    MOST_REGISTERS = 255,
};

int cufrt_registers_for(int blocks, int threads) {
    int warps = blocks * ((threads + WARP_SIZE - 1) / WARP_SIZE);
    int each = SCHEDULER_REGISTERS / WARP_SIZE / ((warps + SCHEDULERS - 1) / SCHEDULERS);
    return (int)least(each / REGISTER_UNIT * REGISTER_UNIT, MOST_REGISTERS);
}

int cufrt_choose_register_limits(int device, DriverFunction function, const Launch *launch,
                                 int limits[MOST_REGISTER_LIMITS]) {
    int threads = launch->block[0] * launch->block[1] * launch->block[2];
    int used, resident, processors, most_threads;
    DriverDevice handle = cufrt_driver_device(device);
    if (cufrt_driver.cuFuncGetAttribute(&used, KERNEL_REGISTERS, function) ||
        cufrt_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, threads,
                                                                 launch->dynamic_shared_bytes) ||
        cufrt_driver.cuDeviceGetAttribute(&processors, ATTRIBUTE_multiProcessorCount, handle) ||
        cufrt_driver.cuDeviceGetAttribute(&most_threads, ATTRIBUTE_maxThreadsPerMultiProcessor,
                                          handle) ||
        used < FEWEST_REGISTERS || resident < 1)
        return 0;

    // About a fifth more blocks, and then a fifth more again, if only registers keep them out.
    int count = 0;
    int64_t grid = (int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    bool lacks_registers = cufrt_registers_for(resident + 1, threads) < used;
    for (int blocks = resident, last = used; lacks_registers && count < MOST_REGISTER_LIMITS - 1;) {
        if (grid <= (int64_t)blocks * processors)
            break;
        blocks += (blocks + 4) / 5;
        int limit = cufrt_registers_for(blocks, threads);
        if (blocks * threads > most_threads || limit < FEWEST_REGISTERS)
            break;
        if (limit < last)
            last = limits[count++] = limit;
    }
    int fewer_blocks = (int)least(2 * resident / 3, (grid + processors - 1) / processors);
    int generous = cufrt_registers_for(fewer_blocks ?: 1, threads);
    if (generous > used + REGISTER_UNIT)
        limits[count++] = generous;
    return count;
}

// An entry's directives come one to a line, between its parameters and its body.
char *cufrt_limit_registers(const char *ptx, int registers) {
    const char *entry = strstr(ptx, ".entry "), *body = entry ? strstr(entry, "\n{") : NULL;
    char *text;
    size_t length;
    FILE *out = body ? open_memstream(&text, &length) : NULL;
    if (!out)
        return NULL;
    fwrite(ptx, 1, (size_t)(entry - ptx), out);
    for (const char *line = entry, *end; line <= body; line = end) {
        end = strchr(line, '\n') + 1;
        if (strncmp(line, ".maxnreg", strlen(".maxnreg")) != 0 &&
            strncmp(line, ".minnctapersm", strlen(".minnctapersm")) != 0)
            fwrite(line, 1, (size_t)(end - line), out);
    }
    fprintf(out, ".maxnreg %d%s", registers, body);
    bool has_failed = ferror(out);
    if (!fclose(out) && !has_failed)
        return text;
    free(text);
    return NULL;
}
