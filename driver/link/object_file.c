#include "driver/link/object_file.h"

#include <llvm-c/Core.h>
#include <string.h>

ObjectFile object_file_open(const char *path) {
    ObjectFile file = {0};
    char *message = NULL;
    if (!LLVMCreateMemoryBufferWithContentsOfFile(path, &file.bytes, &message))
        file.binary = LLVMCreateBinary(file.bytes, NULL, &message);
    LLVMDisposeMessage(message);
    return file;
}

void object_file_close(ObjectFile file) {
    LLVMDisposeBinary(file.binary);
    LLVMDisposeMemoryBuffer(file.bytes);
}

SectionBytes object_file_section(ObjectFile file, const char *name) {
    SectionBytes found = {0};
    LLVMSectionIteratorRef section =
        file.binary ? LLVMObjectFileCopySectionIterator(file.binary) : NULL;
    for (; section && !LLVMObjectFileIsSectionIteratorAtEnd(file.binary, section);
         LLVMMoveToNextSection(section))
        if (strcmp(LLVMGetSectionName(section) ?: "", name) == 0)
            found = (SectionBytes){LLVMGetSectionContents(section), LLVMGetSectionSize(section)};
    LLVMDisposeSectionIterator(section);
    return found;
}
