// Opens an object, a shared library or a linked program with LLVM's reader.
#pragma once

#include <llvm-c/Object.h>
#include <stddef.h>

typedef struct ObjectFile {
    LLVMBinaryRef binary; // NULL if the file cannot be read, or is no object
    LLVMMemoryBufferRef bytes;
} ObjectFile;

ObjectFile object_file_open(const char *path);
void object_file_close(ObjectFile file); // also one that did not open

// They last until the file is closed.
typedef struct SectionBytes {
    const char *bytes; // NULL if there is no such section, or the file did not open
    size_t size;
} SectionBytes;

SectionBytes object_file_section(ObjectFile file, const char *name);
