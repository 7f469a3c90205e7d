#include "driver/command/symbols.h"

#include <llvm-c/Core.h>
#include <llvm-c/Object.h>

Symbols read_symbols(Arena *arena, const char *path) {
    Symbols symbols = {0};
    LLVMMemoryBufferRef bytes = NULL;
    char *message = NULL;
    LLVMBinaryRef binary = LLVMCreateMemoryBufferWithContentsOfFile(path, &bytes, &message)
                               ? NULL
                               : LLVMCreateBinary(bytes, NULL, &message);
    LLVMSymbolIteratorRef symbol = binary ? LLVMObjectFileCopySymbolIterator(binary) : NULL;
    if (symbol) {
        LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
        for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol)) {
            LLVMMoveToContainingSection(section, symbol);
            StringList *list = LLVMObjectFileIsSectionIteratorAtEnd(binary, section)
                                   ? &symbols.undefined
                                   : &symbols.defined;
            VEC_PUSH(arena, list, arena_format(arena, "%s", LLVMGetSymbolName(symbol)));
        }
        LLVMDisposeSectionIterator(section);
        LLVMDisposeSymbolIterator(symbol);
    }
    LLVMDisposeBinary(binary);
    LLVMDisposeMemoryBuffer(bytes);
    LLVMDisposeMessage(message);
    return symbols;
}
