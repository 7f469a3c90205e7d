#include "driver/command/mpi_symbols.h"

#include "driver/command/files.h"
#include "frontend/support/names.h"
#include "rt/mpi/bindings.def"

#include <elf.h>
#include <string.h>

static const char *const symbols[] = {
#define BINDING(name, suffix, ...) #name #suffix,
#define ROUTINE(name, ...) BINDINGS(name)
#include "rt/mpi/routines.def"
};

static void add_if_listed(Arena *arena, StringList *found, const char *name) {
    for (int i = 0; text_after(name, "mpi") && i < COUNT_OF(symbols); i++)
        if (!strcmp(name, symbols[i]))
            VEC_PUSH(arena, found, symbols[i]);
}

// gfortran has just written the object. What is wrong with it is for objcopy to say.
StringList mpi_symbols_called_by(Arena *arena, const char *object) {
    StringList found = {0};
    Buffer file = {.arena = arena};
    if (!file_read(object, &file) || file.length < sizeof(Elf64_Ehdr) ||
        memcmp(file.data, ELFMAG, SELFMAG) != 0 || file.data[EI_CLASS] != ELFCLASS64)
        return found;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.data;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file.data + header->e_shoff);
    for (size_t i = 0, count = header->e_shnum ?: sections[0].sh_size; i < count; i++) {
        if (sections[i].sh_type != SHT_SYMTAB)
            continue;
        const Elf64_Sym *table = (const Elf64_Sym *)(file.data + sections[i].sh_offset);
        const char *names = file.data + sections[sections[i].sh_link].sh_offset;
        for (size_t j = 0; j < sections[i].sh_size / sizeof *table; j++)
            if (table[j].st_shndx == SHN_UNDEF)
                add_if_listed(arena, &found, names + table[j].st_name);
    }
    return found;
}

// Each is an alias. To name the routine itself would make the runtime's weak reference strong, and
// a serial stand-in for MPI would no longer link.
StringList mpi_service_symbols(Arena *arena) {
    StringList services = {0};
#define SERVICE(name) VEC_PUSH(arena, &services, "pmpi_" #name "__");
#include "rt/mpi/services.def"
    return services;
}

// The runtime's references are weak, so after a wrap nothing would take members from an archive.
const char *mpi_wrap_flag(Arena *arena, StringList link_words) {
    bool has_mpi = false;
    VEC_EACH (word, link_words) {
        bool is_file = text_after(path_name(*word), "libmpi");
        if (!strcmp(*word, "-static") || (is_file && !strcmp(path_suffix(*word), ".a")))
            return NULL;
        has_mpi |= is_file || text_after(*word, "-lmpi") != NULL;
    }
    if (!has_mpi)
        return NULL;
    Buffer flag = {.arena = arena};
    buffer_add_text(&flag, "-Wl");
    for (int i = 0; i < COUNT_OF(symbols); i++)
        buffer_format(&flag, ",--wrap=%s", symbols[i]);
    return buffer_text(&flag);
}
