#include "driver/command/outputs.h"

#include "driver/command/files.h"
#include "driver/command/report.h"
#include "driver/command/workspace.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; // as in Linux

// A rename that is still to be done.
typedef struct Move {
    const char *from, *to;
} Move;

typedef struct Spared {
    const char *path;
    ino_t inode; // so that most need no second look
} Spared;

// What outputs_save writes for each file, before its path, a NUL and its contents.
typedef struct Saved {
    size_t length;
    unsigned mode;
    bool is_spared; // and not an output
} Saved;

// The lists that a handler reads change only under the workspace's lock.
static struct {
    VEC(Move) added, hidden;
    VEC(Spared) inputs;
    Buffer deferred; // it has an arena after outputs_defer
} outputs;

static bool cannot_write(const char *path) {
    return report_error("cannot write '%s': %s", path, strerror(errno));
}

static bool defer(Saved saved, const char *path, const char *contents) {
    if (!outputs.deferred.arena)
        return false;
    buffer_add(&outputs.deferred, &saved, sizeof saved);
    buffer_add(&outputs.deferred, path, strlen(path) + 1);
    buffer_add(&outputs.deferred, contents, saved.length);
    return true;
}

void outputs_spare(const char *input) {
    defer((Saved){.is_spared = true}, input, "");
    Arena *arena = workspace_arena();
    struct stat status;
    if (stat(input, &status) == 0)
        VEC_PUSH(arena, &outputs.inputs, (Spared){arena_format(arena, "%s", input), status.st_ino});
}

// The file that a chain of links leads to, which need not exist. NULL if a rename would not do what
// a write does: for a device, a pipe, or an open file such as /dev/stdout.
static const char *place_of(Arena *arena, const char *path) {
    for (int links = 0; links < MOST_LINKS; links++) {
        struct stat status;
        if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
            return arena_format(arena, "%s", path);
        const char *folder = path_folder(arena, path);
        char target[PATH_MAX] = {0};
        struct statfs system;
        if (readlink(path, target, sizeof target - 1) < 0 ||
            (statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC))
            return NULL;
        path = *target == '/' ? arena_format(arena, "%s", target)
                              : arena_format(arena, "%s/%s", folder, target);
    }
    return NULL;
}

static bool add(const char *destination, const Buffer *contents, unsigned mode) {
    if (defer((Saved){contents->length, .mode = mode}, destination, contents->data))
        return true;
    if (strcmp(destination, "-") == 0)
        return ((!contents->length || fwrite(contents->data, contents->length, 1, stdout)) &&
                fflush(stdout) == 0) ||
               report_error("cannot write to standard output: %s", strerror(errno));
    Arena *arena = workspace_arena();
    const char *place = place_of(arena, destination);
    if (!place)
        return file_write(destination, contents, mode) || cannot_write(destination);
    const char *draft = arena_format(arena, "%s/%s-%d.new", path_folder(arena, place),
                                     path_name(workspace_folder()), outputs.added.count);
    sigset_t mask = workspace_lock();
    VEC_PUSH(arena, &outputs.added, (Move){draft, place});
    workspace_unlock(mask);
    return file_write(draft, contents, mode) || cannot_write(destination);
}

bool outputs_add(const char *destination, const Buffer *contents, unsigned mode) {
    struct stat status;
    bool exists = strcmp(destination, "-") != 0 && stat(destination, &status) == 0;
    VEC_EACH (input, outputs.inputs)
        if (exists && input->inode == status.st_ino && !output_spares(destination, input->path))
            return false;
    return add(destination, contents, mode);
}

bool outputs_add_if_changed(const char *destination, const Buffer *contents) {
    Buffer old = {.arena = contents->arena};
    return (file_read(destination, &old) && old.length == contents->length &&
            memcmp(old.data, contents->data, old.length) == 0) ||
           add(destination, contents, 0666);
}

bool outputs_add_file(const char *destination, const char *temporary) {
    // A copy, not a rename, so that the file takes the group and access list of its folder.
    Arena arena = {0};
    Buffer contents = {.arena = &arena};
    struct stat status;
    bool done = stat(temporary, &status) == 0 && file_read(temporary, &contents)
                    ? outputs_add(destination, &contents, status.st_mode & ACCESSPERMS)
                    : report_error("cannot read '%s': %s", temporary, strerror(errno));
    arena_release(&arena);
    return done;
}

void outputs_defer(void) {
    outputs.deferred.arena = workspace_arena();
}

bool outputs_save(const char *path) {
    return workspace_write(path, &outputs.deferred);
}

bool outputs_add_saved(const char *path) {
    Arena arena = {0};
    Buffer all = {.arena = &arena};
    bool done =
        file_read(path, &all) || report_error("cannot read '%s': %s", path, strerror(errno));
    for (size_t at = 0; done && at < all.length;) {
        Saved saved;
        memcpy(&saved, all.data + at, sizeof saved);
        char *name = all.data + at + sizeof saved;
        Buffer contents = {.data = strchr(name, '\0') + 1, .length = saved.length};
        if (saved.is_spared)
            outputs_spare(name);
        else
            done = add(name, &contents, saved.mode);
        at = (size_t)(contents.data - all.data) + saved.length;
    }
    arena_release(&arena);
    return done;
}

bool outputs_commit(void) {
    if (workspace_lost_a_tool())
        return false;
    sigset_t mask = workspace_lock();
    bool done = true;
    VEC_EACH (move, outputs.added)
        done = done && (rename(move->from, move->to) == 0 || cannot_write(move->to));
    if (done)
        outputs.added.count = 0;
    workspace_unlock(mask);
    return done;
}

bool outputs_hide(const char *path) {
    Arena *arena = workspace_arena();
    Move back = {arena_format(arena, "%s.%s.old", path, path_name(workspace_folder())),
                 arena_format(arena, "%s", path)};
    sigset_t mask = workspace_lock();
    bool moved = rename(back.to, back.from) == 0;
    if (moved)
        VEC_PUSH(arena, &outputs.hidden, back);
    workspace_unlock(mask);
    return moved;
}

void outputs_unhide(void) {
    sigset_t mask = workspace_lock();
    VEC_EACH (move, outputs.hidden)
        if (access(move->to, F_OK) == 0) // another command has written a newer one
            unlink(move->from);
        else
            rename(move->from, move->to);
    outputs.hidden.count = 0;
    workspace_unlock(mask);
}

void outputs_abandon(void) {
    VEC_EACH (move, outputs.added)
        unlink(move->from);
    outputs.added.count = 0;
    outputs_unhide();
}
