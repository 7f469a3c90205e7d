// libcufrt.a answers to the names in the tables of rt/libraries. Every other routine of an
// installed library gets a stub that finds it at run time.
#include "driver/link/libraries.h"

#include "driver/command/config.h"
#include "driver/command/files.h"
#include "driver/command/report.h"
#include "driver/command/workspace.h"
#include "driver/link/object_file.h"
#include "rt/libraries/toolkit.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

typedef struct Library {
    const char *name;   // for -cudalib, and the start of its routines' names
    const char *linked; // for -l
    bool is_standalone; // its routines can be called before the runtime has a GPU
} Library;

static const Library libraries[] = {
    {"cublas", "cublas", false},     {"cublas", "cublasLt", false},
    {"cufft", "cufft", false},       {"curand", "curand", false},
    {"cusolver", "cusolver", false}, {"cusparse", "cusparse", false},
    {"nccl", "nccl", false},         {"nvtx", "nvToolsExt", true},
    {"nvtx", "nvtx3interop", true},  {"nvtx", "nvhpcwrapnvtx", true},
};

// nvfortran's other libraries. They have no module here, so only a file that uses one fails.
static bool is_absent(const char *name) {
    static const char *const absent[] = {"cublasmp", "cufftmp", "cufftw",   "cupti",  "cusolvermp",
                                         "cutensor", "nvblas",  "nvlamath", "nvshmem"};
    for (int i = 0; i < COUNT_OF(absent); i++)
        if (strcasecmp(name, absent[i]) == 0)
            return true;
    return false;
}

bool libraries_request(Request *request, const char *list) {
    Arena *arena = request->arena;
    do {
        int length = (int)strcspn(list, ",");
        const char *name = arena_format(arena, "%.*s", (int)strcspn(list, ",:"), list);
        int before = request->inputs.count;
        for (const Library *each = libraries; each < libraries + COUNT_OF(libraries); each++)
            if (!*name || strcasecmp(strcmp(name, "nvtx3") == 0 ? "nvtx" : name, each->name) == 0)
                VEC_PUSH(arena, &request->inputs,
                         (Input){.kind = INPUT_LINKER_FLAG,
                                 .word = arena_format(arena, "-l%s", each->linked)});
        if (request->inputs.count == before && !is_absent(name))
            return report_error("-cudalib: unknown library '%s'; these are supported: cublas, "
                                "cufft, curand, cusolver, cusparse, nccl and nvtx",
                                name);
        list += length + (list[length] == ',');
    } while (*list);
    return true;
}

static ObjectFile open_installed(Arena *arena, StringList inputs, const Library *library) {
    const char *name = arena_format(arena, "lib%s.so", library->linked);
    VEC_EACH (word, inputs) {
        const char *folder = text_after(*word, "-L");
        const char *path = folder ? arena_format(arena, "%s/%s", folder, name) : NULL;
        if (path && access(path, R_OK) == 0)
            return object_file_open(path);
    }
    char path[PATH_MAX];
    for (int place = 0; toolkit_path(place, name, path); place++)
        if (access(path, R_OK) == 0)
            return object_file_open(path);
    return (ObjectFile){0};
}

static const char *string_at(SectionBytes strings, size_t offset) {
    bool ends = offset < strings.size && memchr(strings.bytes + offset, 0, strings.size - offset);
    return ends ? strings.bytes + offset : "";
}

static const char *soname_of(ObjectFile file, SectionBytes strings) {
    SectionBytes section = object_file_section(file, ".dynamic");
    const Elf64_Dyn *entries = (const void *)section.bytes;
    for (size_t i = 0; i < section.size / sizeof *entries; i++)
        if (entries[i].d_tag == DT_SONAME)
            return string_at(strings, entries[i].d_un.d_val);
    return NULL;
}

// Each stub has an UnlistedRoutine; see rt/libraries/library.h. LLVM's C interface does not list
// dynamic symbols.
static void add_stubs(Buffer *text, ObjectFile file, const Library *library) {
    SectionBytes strings = object_file_section(file, ".dynstr");
    SectionBytes table = object_file_section(file, ".dynsym");
    const char *soname = soname_of(file, strings);
    const Elf64_Sym *symbols = (const void *)table.bytes;
    for (size_t i = 0; soname && i < table.size / sizeof *symbols; i++) {
        const char *name = string_at(strings, symbols[i].st_name);
        if (symbols[i].st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC ||
            strncmp(name, library->name, strlen(library->name)) != 0)
            continue;
        buffer_format(text, "stub %s, %s, %d\n", name, soname, library->is_standalone);
    }
}

static const char stub_macro[] = ".section .note.GNU-stack,\"\",@progbits\n"
                                 ".macro stub name, file, standalone\n"
                                 ".ifndef \\name\n"
                                 ".section .rodata.str1.1,\"aMS\",@progbits,1\n"
                                 "1: .string \"\\name\"\n"
                                 "2: .string \"\\file\"\n"
                                 ".data\n"
                                 ".balign 8\n"
                                 "3: .quad 1b, 2b, \\standalone, 0\n"
                                 ".text\n"
                                 ".weak \\name\n"
                                 ".hidden \\name\n"
                                 "\\name: lea 3b(%rip), %r11\n"
                                 "jmp cufrt_call_unlisted\n"
                                 ".endif\n"
                                 ".endm\n";

static void add_library(Buffer *text, StringList inputs, const Library *library) {
    ObjectFile file = open_installed(text->arena, inputs, library);
    if (file.binary && LLVMBinaryGetType(file.binary) == LLVMBinaryTypeELF64L)
        add_stubs(text, file, library);
    object_file_close(file);
}

static const Library *linked_by(const char *word) {
    for (const Library *each = libraries; each < libraries + COUNT_OF(libraries); each++)
        if (strncmp(word, "-l", 2) == 0 && strcmp(word + 2, each->linked) == 0)
            return each;
    return NULL;
}

// Whether the linker finds the library, in its own folders or the command's.
static bool is_installed(Arena *arena, StringList inputs, const char *flag) {
    const char *words[] = {GFORTRAN_PATH, "-shared", "-nostdlib",
                           flag,          "-o",      workspace_path("probe.so")};
    StringList command = {0};
    for (int i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(arena, &command, words[i]);
    VEC_EACH (word, inputs)
        if (strncmp(*word, "-L", 2) == 0)
            VEC_PUSH(arena, &command, *word);
    return workspace_run_quietly(command, &(Buffer){.arena = arena});
}

// nvfortran's libblas and liblapack each hold both, so Makefiles name either. The other one comes
// last, and serves only what nothing else has defined.
static void complete_blas_and_lapack(Arena *arena, StringList *inputs) {
    bool has_blas = false, has_lapack = false;
    VEC_EACH (word, *inputs) {
        has_blas |= strcmp(*word, "-lblas") == 0;
        has_lapack |= strcmp(*word, "-llapack") == 0;
    }
    if (has_blas == has_lapack || !is_installed(arena, *inputs, has_blas ? "-llapack" : "-lblas"))
        return;
    VEC_PUSH(arena, inputs, "-Wl,--push-state,--as-needed,-llapack,-lblas,--pop-state");
}

// nvfortran keeps a shared library that is named before the objects which need it, and gcc's
// --as-needed does not. Naming it again at the end keeps only those that are needed.
static void repeat_early_libraries(Arena *arena, StringList *inputs) {
    int last_object = inputs->count - 1;
    while (last_object > 0 && strcmp(path_suffix(inputs->items[last_object]), ".o") != 0)
        last_object--;
    for (int i = 0; i < last_object; i++) {
        const char *word = inputs->items[i];
        if (strcmp(word, "-Xlinker") == 0)
            i++; // its word may be another option's value, such as a soname
        else if (strncmp(word, "-l", 2) == 0 ||
                 (*word != '-' && strcmp(path_suffix(word), ".so") == 0))
            VEC_PUSH(arena, inputs, word);
    }
}

bool libraries_replace(Request *request, StringList *inputs) {
    Buffer text = {.arena = request->arena};
    buffer_format(&text, "%s", stub_macro);
    StringList kept = {0};
    VEC_EACH (word, *inputs) {
        const Library *library = linked_by(*word);
        if (library)
            add_library(&text, *inputs, library);
        else
            VEC_PUSH(request->arena, &kept, *word);
    }
    *inputs = kept;
    repeat_early_libraries(request->arena, inputs);
    complete_blas_and_lapack(request->arena, inputs);
    if ((size_t)text.length == strlen(stub_macro))
        return true;
    request->library_stubs = workspace_path("library-stubs.s");
    return file_write(request->library_stubs, &text, 0666);
}

const char *libraries_driver_stubs(Arena *arena, const char *toolkit) {
    Buffer text = {.arena = arena};
    buffer_format(&text, "%s", stub_macro);
    StringList folders = {0};
    VEC_PUSH(arena, &folders, arena_format(arena, "-L%s/stubs", toolkit));
    add_library(&text, folders, &(Library){"cu", "cuda", true});
    const char *path = workspace_path("driver-stubs.s");
    return file_write(path, &text, 0666) ? path : NULL;
}
