// Arrays with gaps, given to dummies that must seem contiguous.
#pragma once

#include "codegen/llvm/emitter.h"

// Whether the callee can take the array as a sequence, so that it needs no copy.
bool sequence_suits(const Procedure *callee, const Symbol *dummy, const Place *array);

// It is contiguous, and has the same shape.
Place sequence_over(Emitter *e, const Place *array, bool maybe_absent);

Place sequence_from(Emitter *e, const Place *element); // it and all after it in its sequence
Place sequence_resolve(Emitter *e, Place element);     // gives one of a sequence its real address

// A Place.sequence, which may be NULL, as a function's parameters. The second takes those that end
// at `*end`, and moves that back. Its `model` is any that has the same ranks and types.
void sequence_to_words(Emitter *e, const Place *array, ValueList *words);
const Place *sequence_from_words(Emitter *e, const Place *model, const LLVMValueRef **end);

typedef struct PackedCopy {
    Place original, packed;
    Place before; // what `packed` held before the call
    LLVMValueRef was_copied;
} PackedCopy;

// Copies only if the array turns out not to be contiguous. With `others_write`, other threads may
// change the array before it is unpacked.
PackedCopy sequence_pack(Emitter *e, const Place *array, bool others_write);
void sequence_unpack(Emitter *e, const PackedCopy *copy);
