#include "driver/command/toolkit.h"

#include "driver/command/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *toolkit_program(const Request *request, const char *name) {
    Arena *arena = request->arena;
    const char *libdevice = request->options.libdevice, *path = NULL;
    if (libdevice) // in nvvm/libdevice of a toolkit
        path = if_executable(
            arena_format(arena, "%s/../../bin/%s", path_folder(arena, libdevice), name));
    const char *folders = getenv("PATH");
    for (char *rest = folders ? arena_format(arena, "%s", folders) : NULL; rest && !path;)
        path = if_executable(arena_format(arena, "%s/%s", strsep(&rest, ":"), name));
    return path;
}

const char *toolkit_library_folder(const Request *request) {
    static const char *const layouts[] = {"lib64", "lib", "lib/x86_64-linux-gnu"};
    Arena *arena = request->arena;
    const char *nvcc = toolkit_program(request, "nvcc"), *found = NULL;
    char *real = nvcc ? realpath(nvcc, NULL) : NULL;
    for (int i = 0; real && !found && i < COUNT_OF(layouts); i++) {
        const char *folder =
            arena_format(arena, "%s/%s", path_folder(arena, path_folder(arena, real)), layouts[i]);
        if (access(arena_format(arena, "%s/libcudart_static.a", folder), R_OK) == 0)
            found = folder;
    }
    free(real);
    return found;
}
