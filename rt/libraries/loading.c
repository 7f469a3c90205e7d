// Finds and opens a Library's file. A machine may have several CUDA toolkits, so NVIDIA's libraries
// are sought place by place, the user's own choices first, and the newest soname first within a
// place. A file from a later major version of CUDA than the driver's cannot run, and is passed
// over.
#include "rt/libraries/library.h"

#include "rt/core/devices.h"
#include "rt/libraries/toolkit.h"

#include <dlfcn.h>
#include <fenv.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FILES = 8, OLDEST_CUDA = 11, CUDA_VERSION_UNIT = 1000 };

// Each soname, with the first major version of CUDA that has it.
static const struct Release {
    const char *soname;
    int cuda;
} releases[] = {
    {"libcublas.so.13", 13},   {"libcublas.so.12", 12},   {"libcublas.so.11", 11},
    {"libcublasLt.so.13", 13}, {"libcublasLt.so.12", 12}, {"libcublasLt.so.11", 11},
    {"libcufft.so.12", 13},    {"libcufft.so.11", 12},    {"libcufft.so.10", 11},
    {"libcusolver.so.12", 13}, {"libcusolver.so.11", 11}, {"libcusparse.so.12", 12},
    {"libcusparse.so.11", 11},
};

#define EACH_RELEASE(each)                                                                         \
    for (const struct Release *each = releases;                                                    \
         (each) < releases + (sizeof releases / sizeof *releases); (each)++)

typedef struct Search {
    const char *files[MOST_FILES + 1]; // NULL ends them
    int driver;                        // its major version of CUDA; 0 if any file will do
    char cause[PATH_MAX + 128];        // why it has failed so far
    bool has_refused;
} Search;

#define EACH_FILE(file, search) for (const char *const *file = (search)->files; *(file); (file)++)

// ---- What the driver can run ----

// The least version of the CUDA runtimes in the file's folder, or 0. It tells the toolkit of a
// library, such as cuRAND, that keeps its soname from one to the next.
static int cuda_beside(const char *path) {
    enum { FUTURE_VERSIONS = 10 };
    int folder = (int)(strrchr(path, '/') - path);
    for (int cuda = OLDEST_CUDA; cuda < releases[0].cuda + FUTURE_VERSIONS; cuda++) {
        char runtime[PATH_MAX + 32];
        snprintf(runtime, sizeof runtime, "%.*s/libcudart.so.%d", folder, path, cuda);
        if (access(runtime, F_OK) == 0)
            return cuda;
    }
    return 0;
}

// The major version of CUDA that a file needs, as far as its name and its folder tell.
static int cuda_needed_by(const char *file) {
    char path[PATH_MAX];
    bool is_found = strchr(file, '/') && realpath(file, path);
    const char *name = is_found ? strrchr(path, '/') + 1 : file;
    int cuda = is_found ? cuda_beside(path) : 0;
    EACH_RELEASE (release)
        if (strncmp(name, release->soname, strlen(release->soname)) == 0 && release->cuda > cuda)
            cuda = release->cuda;
    return cuda;
}

static bool suits_driver(Search *search, const char *path) {
    int cuda = search->driver ? cuda_needed_by(path) : 0;
    if (cuda <= search->driver)
        return true;
    if (!search->has_refused)
        snprintf(search->cause, sizeof search->cause,
                 "%s is for CUDA %d, and the driver is for CUDA %d", path, cuda, search->driver);
    search->has_refused = true;
    return false;
}

// ---- Places ----

static void *open_file(Search *search, const char *file) {
    void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!handle && !*search->cause)
        snprintf(search->cause, sizeof search->cause, "%s", dlerror());
    return handle;
}

static void *open_path(Search *search, const char *path) {
    return access(path, F_OK) == 0 && suits_driver(search, path) ? open_file(search, path) : NULL;
}

// A version that the process already has comes first, since handles may be shared with its user.
static void *open_loaded(const Search *search) {
    void *handle = NULL;
    EACH_FILE (file, search)
        handle = handle ?: dlopen(*file, RTLD_LAZY | RTLD_NOLOAD);
    return handle;
}

// The first of the files in the first folder of LD_LIBRARY_PATH that has one.
static void *open_in_library_path(Search *search, const char *const *files) {
    void *handle = NULL;
    for (const char *rest = getenv("LD_LIBRARY_PATH"); rest && *rest && !handle;) {
        int length = (int)strcspn(rest, ":;");
        for (const char *const *file = files; length && *file && !handle; file++) {
            char path[PATH_MAX];
            if (snprintf(path, sizeof path, "%.*s/%s", length, rest, *file) < PATH_MAX)
                handle = open_path(search, path);
        }
        rest += length + (rest[length] != '\0');
    }
    return handle;
}

// The toolkit chooses the soname. As for a program linked with it, LD_LIBRARY_PATH can supply that
// file, since it would supply the libraries that the file needs, and they must match.
static void *open_in_toolkits(Search *search, int first_place, int end) {
    char path[PATH_MAX];
    for (int place = first_place; place < end; place++)
        EACH_FILE (file, search) {
            if (!toolkit_path(place, *file, path))
                return NULL;
            if (access(path, F_OK) != 0)
                continue;
            void *handle = open_in_library_path(search, (const char *[]){*file, NULL})
                               ?: open_path(search, path);
            if (handle)
                return handle;
        }
    return NULL;
}

// Only the loader knows where it will find a file, so the file is judged once it is open.
static void *open_by_loader(Search *search) {
    EACH_FILE (file, search) {
        void *handle = open_file(search, *file);
        struct link_map *opened;
        if (handle && (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&opened) ||
                       suits_driver(search, opened->l_name)))
            return handle;
        if (handle)
            dlclose(handle);
    }
    return NULL;
}

// ---- Libraries ----

// Every release of the library comes first, so that the routines with no row, which name the soname
// that their link saw, choose the same file as the others.
static void list_files(Search *search, const Library *library) {
    const char *first = library->files[0];
    size_t stem = strcspn(first, ".") + 1;
    int count = 0;
    EACH_RELEASE (release)
        if (strncmp(release->soname, first, stem) == 0)
            search->files[count++] = release->soname;
    for (const char *const *file = library->files; *file && count < MOST_FILES; file++)
        search->files[count++] = *file;
}

static void *open_library(const Library *library, Search *search) {
    *search = (Search){0};
    const char *chosen = library->variable ? getenv(library->variable) : NULL;
    if (chosen && *chosen)
        return open_file(search, chosen);
    list_files(search, library);
    if (library->advice)
        return open_loaded(search) ?: open_by_loader(search);
    if (!library->is_standalone)
        search->driver = cufrt_facts.driver_version / CUDA_VERSION_UNIT;
    return open_loaded(search)
               ?: open_in_toolkits(search, 0, TOOLKIT_NAMED_PLACES)
               ?: open_in_library_path(search, search->files)
               ?: open_by_loader(search)
               ?: open_in_toolkits(search, TOOLKIT_NAMED_PLACES, INT_MAX);
}

void *cufrt_find_symbol(Library *library, const char *name) {
    if (!library->handle && !library->is_missing) {
        fenv_t callers; // a library's constructors may raise exceptions
        feholdexcept(&callers);
        void *handle = open_library(library, &(Search){0});
        fesetenv(&callers);
        if (handle)
            library->handle = handle;
        else
            library->is_missing = true;
    }
    return library->handle ? dlsym(library->handle, name) : NULL;
}

void *cufrt_require_symbol(Library *library, const char *name, const char *user) {
    void *address = cufrt_find_symbol(library, name);
    if (address)
        return address;
    if (library->handle)
        cufrt_stop(NULL, "cannot call %s: the installed %s has no %s", user, library->title, name);
    Search search;
    open_library(library, &search); // again, for the cause
    if (search.has_refused)
        cufrt_stop(NULL,
                   "cannot call %s: %s; update the driver, or name an older toolkit in CUDA_HOME",
                   user, search.cause);
    cufrt_stop(NULL, "cannot call %s: %s was not found (%s); %s", user, library->title,
               search.cause,
               library->advice ?: "install it, and name its place in CUDA_HOME or LD_LIBRARY_PATH");
}
