// A file is written under a name of its own and then renamed, so processes need no lock, which a
// cluster's file system may not have. See docs/formats.md.
#include "rt/cuda/jit/jit_cache.h"

#include "rt/core/status.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".cufjit"

#define OPENING "cuf-llvm cache " // and the version, whatever that is

enum { VERSION = 2, DIGITS = 32, HEADER_BYTES = 80, DEFAULT_KIB = 256 * 1024 };

typedef struct Digits {
    char text[DIGITS + 1];
} Digits;

static Digits digits_of(Digest digest) {
    Digits digits;
    snprintf(digits.text, sizeof digits.text, "%016" PRIx64 "%016" PRIx64,
             (uint64_t)(digest >> 64U), (uint64_t)digest);
    return digits;
}

typedef struct Header {
    char text[HEADER_BYTES];
} Header;

static Header header_of(Digest key, const char *text, size_t size) {
    Header header;
    snprintf(header.text, sizeof header.text, OPENING "%d %zu %s\n", VERSION, size,
             digits_of(cufrt_digest(key, text, size)).text);
    return header;
}

static int64_t most_bytes(void) {
    return 1024 * (int64_t)cufrt_setting("CUF_CACHE_SIZE", 0, INT_MAX, DEFAULT_KIB);
}

// False if there is no cache.
static bool find_path(char path[PATH_MAX], Digest key) {
    static const char *const places[][2] = {
        {"CUF_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/cuf-llvm"}, {"HOME", "/.cache/cuf-llvm"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *root = getenv(places[i][0]);
        if (root && *root)
            return most_bytes() > 0 && snprintf(path, PATH_MAX, "%s%s/%s" SUFFIX, root,
                                                places[i][1], digits_of(key).text) < PATH_MAX;
    }
    return false;
}

// ---- Reading ----

// Why a file cannot be used, or NULL. A NUL follows its bytes.
static const char *fault_of(const char *bytes, size_t size, Digest key) {
    const char *end = memchr(bytes, '\n', size);
    if (!end)
        return size < HEADER_BYTES ? "is truncated" : "is corrupt";
    bool is_first_version = end - bytes == DIGITS; // whose line had only the digest
    if (strncmp(bytes, OPENING, strlen(OPENING)) != 0)
        return is_first_version ? "is of an older version" : "is corrupt";
    char *next;
    unsigned long version = strtoul(bytes + strlen(OPENING), &next, 10);
    if (version > VERSION)
        return "is of a newer version";
    size_t header_size = end + 1 - bytes;
    if (strtoull(next, NULL, 10) > size - header_size)
        return "is truncated";
    Header header = header_of(key, end + 1, size - header_size);
    return strncmp(bytes, header.text, header_size) == 0 ? NULL : "is corrupt";
}

static char *read_checked(FILE *file, Digest key, const char **fault) {
    struct stat status;
    if (fstat(fileno(file), &status) || status.st_size > most_bytes())
        return NULL;
    char *bytes = calloc(status.st_size + 1, 1);
    if (!bytes)
        return NULL;
    size_t size = fread(bytes, 1, status.st_size, file);
    *fault = fault_of(bytes, size, key);
    if (*fault) {
        free(bytes);
        return NULL;
    }
    size_t header_size = strcspn(bytes, "\n") + 1;
    return memmove(bytes, bytes + header_size, size - header_size + 1);
}

bool cufrt_jit_is_logging(void) {
    return cufrt_setting("CUF_JIT_LOG", 0, 1, 0);
}

char *cufrt_cache_read(Digest key) {
    char path[PATH_MAX];
    FILE *file = find_path(path, key) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    const char *fault = NULL;
    char *text = read_checked(file, key, &fault);
    if (text)
        futimens(fileno(file), NULL); // so that it is the last to go
    else if (fault && cufrt_jit_is_logging())
        fprintf(stderr, "cuf: the cache entry '%s' %s, and is not used\n", path, fault);
    fclose(file);
    return text;
}

// ---- The limit ----

typedef struct Entry {
    double used;
    int64_t bytes;
    const char *name;
} Entry;

// So is what a writer left when it was killed. The folder may hold other files too.
static int is_ours(const struct dirent *file) {
    return strspn(file->d_name, "0123456789abcdef") == DIGITS &&
           strncmp(file->d_name + DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static int latest_first(const void *a, const void *b) {
    double first = ((const Entry *)a)->used, second = ((const Entry *)b)->used;
    return (first < second) - (first > second);
}

static void remove_oldest(int folder, struct dirent **files, int count) {
    Entry *entries = calloc(count, sizeof *entries);
    if (!entries)
        return;
    for (int i = 0; i < count; i++) {
        struct stat status = {0};
        fstatat(folder, files[i]->d_name, &status, 0);
        entries[i] =
            (Entry){(double)status.st_mtim.tv_sec + (1e-9 * (double)status.st_mtim.tv_nsec),
                    status.st_size, files[i]->d_name};
    }
    qsort(entries, count, sizeof *entries, latest_first);
    int64_t room = most_bytes();
    for (int i = 0; i < count; i++)
        if ((room -= entries[i].bytes) < 0)
            unlinkat(folder, entries[i].name, 0);
    free(entries);
}

static void keep_to_limit(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    struct dirent **files = NULL;
    int count = scandirat(folder, ".", &files, is_ours, NULL);
    if (count > 0)
        remove_oldest(folder, files, count);
    for (int i = 0; i < count; i++)
        free(files[i]);
    free((void *)files);
    close(folder);
}

// ---- Writing ----

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

// Such a write would end the program with SIGXFSZ.
static bool passes_file_limit(size_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur;
}

void cufrt_cache_write(Digest key, const char *text) {
    char path[PATH_MAX], temporary[PATH_MAX + sizeof ".XXXXXX"];
    size_t size = strlen(text);
    if (!find_path(path, key) || (int64_t)size + HEADER_BYTES > most_bytes() ||
        passes_file_limit(size + HEADER_BYTES))
        return;
    make_folders(path);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    bool written = dprintf(file, "%s%s", header_of(key, text, size).text, text) > 0;
    if (close(file) || !written || rename(temporary, path))
        unlink(temporary);
    *strrchr(path, '/') = '\0';
    keep_to_limit(path);
}

// ---- Claims ----

bool cufrt_cache_claim(Digest key, CacheClaim *claim) {
    char path[PATH_MAX];
    claim->file = -1;
    if (!find_path(path, key))
        return true;
    make_folders(path);
    snprintf(claim->path, sizeof claim->path, "%s.lock", path);
    claim->file = open(claim->path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (claim->file < 0 || flock(claim->file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    close(claim->file);
    return false;
}

// A forked child may have the file open too.
void cufrt_cache_release(const CacheClaim *claim) {
    if (claim->file < 0)
        return;
    unlink(claim->path);
    flock(claim->file, LOCK_UN);
    close(claim->file);
}
