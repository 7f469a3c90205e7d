#include "driver/command/files.h"

#include "driver/command/report.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_folder(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_stem(Arena *arena, const char *path) {
    const char *name = path_name(path);
    return arena_copy(arena, name, (size_t)(path_suffix(path) - name));
}

const char *path_suffix(const char *path) {
    const char *dot = strrchr(path_name(path), '.');
    return dot ? dot : path + strlen(path);
}

const char *path_for_tool(Arena *arena, const char *path) {
    return *path && strchr("-@= \t", *path) ? arena_format(arena, "./%s", path) : path;
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *if_executable(const char *path) {
    return access(path, X_OK) == 0 && !is_folder(path) ? path : NULL;
}

bool same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool output_spares(const char *output, const char *input) {
    struct stat status;
    return stat(output, &status) != 0 || !S_ISREG(status.st_mode) || !same_file(output, input) ||
           report_error("the output '%s' would overwrite an input", output);
}

bool file_read(const char *path, Buffer *contents) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char chunk[1U << 16U];
    ssize_t length;
    while ((length = read(file, chunk, sizeof chunk)) > 0)
        buffer_add(contents, chunk, (size_t)length);
    return close(file) == 0 && length == 0;
}

bool file_write(const char *path, const Buffer *contents, unsigned mode) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    if (file < 0)
        return false;
    size_t done = 0;
    ssize_t length;
    while (done < contents->length &&
           (length = write(file, contents->data + done, contents->length - done)) > 0)
        done += (size_t)length;
    return close(file) == 0 && done == contents->length;
}
