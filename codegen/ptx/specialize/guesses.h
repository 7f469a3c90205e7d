// Integers in memory that a kernel only reads, such as a module's `constant` bounds or a
// structure's components. A specialised copy can take them as constants, but must check them.
#pragma once

#include "codegen/ptx/ptx.h"

// Says that the entry's parameter is null or points to a scalar of that many bytes.
void guesses_mark_scalar(const Ir *ir, LLVMValueRef entry, int parameter, int size);

typedef struct Guess {
    LLVMValueRef base; // a parameter, or a variable in constant memory
    int64_t offset;
    LLVMTypeRef type;
    VEC(LLVMValueRef) loads;
    LLVMValueRef value; // for the caller to set; NULL if it is not guessed
} Guess;

typedef VEC(Guess) GuessList;

// Of an entry that is not yet optimised. The list is the same when its bitcode is read.
GuessList guesses_find(const Ir *ir, LLVMValueRef entry);

void guesses_assume(const Ir *ir, LLVMValueRef entry, GuessList guesses);
