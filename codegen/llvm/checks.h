// Run-time checks in device code. One that fails sends a report and ends the program.
#pragma once

#include "codegen/llvm/emitter.h"

// What one subscript selects: the element `first + shift`, or a triplet whose step may be NULL.
typedef struct Selection {
    LLVMValueRef first, shift, step;
} Selection;

bool checks_are_on(const Emitter *e);

// That what the expression names whole is allocated, associated or present.
void check_exists(Emitter *e, const Expr *expr, const Place *place);
// The same, and that all of it is inside its entry of Frame.rooms.
void check_whole(Emitter *e, const Expr *expr, const Place *place);

// The bytes of the launch's dynamic shared memory from `start`; NULL if bounds are not checked.
LLVMValueRef check_room_in_shared(Emitter *e, LLVMValueRef start);

void check_selections(Emitter *e, const Expr *expr, const Place *array, const Place *selected,
                      const Selection *selections);
void check_step(Emitter *e, const Expr *section, LLVMValueRef step);
void check_substring(Emitter *e, const Expr *expr, LLVMValueRef first, LLVMValueRef last,
                     LLVMValueRef length);

// `role` says what `array` is, as in "the operand". It may be a scalar, or NULL.
void check_conforms(Emitter *e, const Expr *expr, const char *role, const Array *array,
                    const Array *model);
