// Reaches the variables of fake_driver.c.
#pragma once

#include <dlfcn.h>

#define FAKE(name) (*(int *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "fake_" #name))

// How much the work adds to one of them.
#define COUNTED(counter, work)                                                                     \
    __extension__({                                                                                \
        int before = FAKE(counter);                                                                \
        work;                                                                                      \
        FAKE(counter) - before;                                                                    \
    })
