// Where the CUDA toolkit's libraries are, for the link and for the running program.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { TOOLKIT_FOLDERS = 3 };
// The first places are those of the toolkit that the user names, by CUDA_HOME or CUDA_PATH.
enum { TOOLKIT_NAMED_PLACES = 2 * TOOLKIT_FOLDERS };

// The path that `file` would have in a place, which counts from 0; empty if that place is not set.
// Returns false after the last place.
static inline bool toolkit_path(int place, const char *file, char path[PATH_MAX]) {
    const char *const homes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
                                 "/usr/local/cuda",   "/opt/cuda",         "/usr"};
    static const char *const folders[TOOLKIT_FOLDERS] = {"lib64", "lib", "lib/x86_64-linux-gnu"};
    if (place >= (int)(sizeof homes / sizeof *homes) * TOOLKIT_FOLDERS)
        return false;
    const char *home = homes[place / TOOLKIT_FOLDERS];
    if (!home || !*home ||
        snprintf(path, PATH_MAX, "%s/%s/%s", home, folders[place % TOOLKIT_FOLDERS], file) >=
            PATH_MAX)
        *path = '\0';
    return true;
}
