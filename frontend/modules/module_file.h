// Finds module files, and reads each once in a compilation.
#pragma once

#include "frontend/modules/appendix.h"
#include "frontend/sema/sema.h"

typedef struct ModuleFile {
    Name name;
    const SourceFile *contents;
    AppendixState state;
    Appendix appendix;
    // Of the appendix. Without one: of the file, and of the appendices whose entities it passes on.
    uint64_t checksum;
    bool reported;             // an error says why it cannot be used
    bool dependencies_checked; // or about to be
    bool being_read;
    const Unit *unit;      // parsed from the appendix
    Location needed_at;    // the USE in the source that first led to it
    Map changed;           // the keys of the entities that it took from others, and that now differ
    const Map *as_written; // the fingerprints of what gfortran finds in it; NULL until needed
} ModuleFile;

struct ModuleCache {
    Map files;   // a file's name to its ModuleFile, whose `contents` is NULL if it was not found
    Map origins; // the reader of gfortran's format keeps what it has built here
    Map own_checksums; // the Scope of a module in this source file to its `uint64_t *`
    Map of_unit;       // ModuleFile.unit to its file
    Map outdated; // the key of each entity that the source gets from a stale file, to that file
    bool has_copied_entities; // a plain module's file has repeated those of another plain module
};

ModuleCache *module_cache(Context *context, Program *program);

// "name.mod", or "ancestor@name.smod" for a submodule.
Name module_file_name(Context *context, Name module);

// Each is NULL when there is no such file. The second never searches.
ModuleFile *module_file_find(Context *context, Program *program, Name module);
ModuleFile *module_file_found(Context *context, const Program *program, Name module);

// The file whose appendix a module came from, or NULL.
ModuleFile *module_file_of(const Program *program, const Scope *module);

// The file in which gfortran describes a module to its submodules.
ModuleFile *module_file_find_private(Context *context, Program *program, Name module);

// Reports, once, that a file is unusable. `cause` continues "module file 'PATH' ".
void module_file_refuse(Context *context, ModuleFile *file, Location at, const char *cause);

// False, after an error, when it has an appendix that cannot be read.
bool module_file_check(Context *context, ModuleFile *file, Location at);
