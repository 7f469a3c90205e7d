// The host cannot know what such memory will hold when the kernel runs. So the copy has the body
// twice, and is right whatever was guessed:
//
//     if (nv == 5 .and. g%nx == 256) then
//       the body, with 5 and 256 in place of those loads
//     else
//       the body
#include "codegen/ptx/specialize/guesses.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GUESSES = 64 };

static const char scalar_mark[] = "cuf.scalar";

// ---- Finding them ----

void guesses_mark_scalar(const Ir *ir, LLVMValueRef entry, int parameter, int size) {
    const char *text = arena_format(&ir->context->arena, "%d", size);
    LLVMAddAttributeAtIndex(
        entry, parameter + 1,
        LLVMCreateStringAttribute(ir->llvm, scalar_mark, strlen(scalar_mark), text, strlen(text)));
}

static LLVMOpcode opcode_of(LLVMValueRef value) {
    return LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
}

// Follows the address back as far as its offset is constant.
static LLVMValueRef base_of(const Ir *ir, LLVMValueRef address, int64_t *offset) {
    for (;; address = LLVMGetOperand(address, 0)) {
        if (opcode_of(address) == LLVMAddrSpaceCast)
            continue;
        if (opcode_of(address) != LLVMGetElementPtr || LLVMGetNumOperands(address) != 2 ||
            !LLVMIsAConstantInt(LLVMGetOperand(address, 1)))
            return address;
        *offset += LLVMConstIntGetSExtValue(LLVMGetOperand(address, 1)) *
                   (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(ir->module),
                                              LLVMGetGEPSourceElementType(address));
    }
}

// How many bytes there can be read at the start, if nothing changes them while the kernel runs.
static int64_t steady_bytes(const Ir *ir, LLVMValueRef entry, LLVMValueRef base) {
    if (LLVMIsAGlobalVariable(base) && LLVMIsExternallyInitialized(base) &&
        LLVMGetPointerAddressSpace(LLVMTypeOf(base)) == SPACE_CONSTANT)
        return (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(ir->module),
                                          LLVMGlobalGetValueType(base));
    if (!LLVMIsAArgument(base))
        return 0;
    unsigned index = 1, length;
    while (LLVMGetParam(entry, index - 1) != base)
        index++;
    LLVMAttributeRef mark =
        LLVMGetStringAttributeAtIndex(entry, index, scalar_mark, strlen(scalar_mark));
    bool is_steady = mark && target_has_attribute(entry, index, "readonly") &&
                     (target_has_attribute(entry, index, "noalias") ||
                      target_has_attribute(entry, index, "byval"));
    return is_steady ? strtoll(LLVMGetStringAttributeValue(mark, &length), NULL, 10) : 0;
}

static bool is_steady(const Ir *ir, LLVMValueRef entry, const Guess *guess) {
    return guess->offset >= 0 && guess->offset + (LLVMGetIntTypeWidth(guess->type) / 8) <=
                                     steady_bytes(ir, entry, guess->base);
}

static bool loads_integer(LLVMValueRef at) {
    if (!LLVMIsALoadInst(at) || LLVMGetTypeKind(LLVMTypeOf(at)) != LLVMIntegerTypeKind)
        return false;
    unsigned width = LLVMGetIntTypeWidth(LLVMTypeOf(at));
    return width % 8 == 0 && width <= 64 && LLVMGetAlignment(at) >= width / 8 &&
           !LLVMGetVolatile(at) && LLVMGetOrdering(at) == LLVMAtomicOrderingNotAtomic;
}

GuessList guesses_find(const Ir *ir, LLVMValueRef entry) {
    Arena *arena = &ir->context->arena;
    GuessList guesses = {0};
    for (LLVMValueRef at = target_first_instruction(entry); at; at = target_next_instruction(at)) {
        if (!loads_integer(at))
            continue;
        Guess found = {.type = LLVMTypeOf(at)}, *guess = NULL;
        found.base = base_of(ir, LLVMGetOperand(at, 0), &found.offset);
        VEC_EACH (known, guesses)
            if (known->base == found.base && known->offset == found.offset &&
                known->type == found.type)
                guess = known;
        if (!guess && guesses.count < MOST_GUESSES && is_steady(ir, entry, &found)) {
            VEC_PUSH(arena, &guesses, found);
            guess = &VEC_LAST(guesses);
        }
        if (guess)
            VEC_PUSH(arena, &guess->loads, at);
    }
    return guesses;
}

// ---- The second body ----

static LLVMBasicBlockRef copy_of_block(const Map *copies, LLVMBasicBlockRef block) {
    return LLVMValueAsBasicBlock(map_get(copies, LLVMBasicBlockAsValue(block)));
}

// The C API cannot change a phi's blocks, so its copy starts with none.
static void connect(const Map *copies, LLVMValueRef original, LLVMValueRef copy) {
    for (int i = 0; i < LLVMGetNumOperands(original); i++) {
        LLVMValueRef operand = LLVMGetOperand(original, i);
        operand = map_get(copies, operand) ?: operand;
        if (LLVMIsAPHINode(original))
            LLVMAddIncoming(
                copy, &operand,
                (LLVMBasicBlockRef[]){copy_of_block(copies, LLVMGetIncomingBlock(original, i))}, 1);
        else
            LLVMSetOperand(copy, i, operand);
    }
}

// Adds a copy of all the function's blocks, which nothing enters. Returns the copy of the first.
static LLVMBasicBlockRef repeat_body(const Ir *ir, LLVMValueRef function) {
    Arena *arena = &ir->context->arena;
    Map copies = {0};
    LLVMBasicBlockRef first = LLVMGetEntryBasicBlock(function), block = first;
    for (unsigned left = LLVMCountBasicBlocks(function); left--;
         block = LLVMGetNextBasicBlock(block)) {
        LLVMBasicBlockRef copy = LLVMAppendBasicBlockInContext(ir->llvm, function, "");
        map_put(arena, &copies, LLVMBasicBlockAsValue(block), LLVMBasicBlockAsValue(copy));
        LLVMPositionBuilderAtEnd(ir->builder, copy);
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
             at = LLVMGetNextInstruction(at)) {
            LLVMSetCurrentDebugLocation2(ir->builder, LLVMInstructionGetDebugLoc(at));
            map_put(arena, &copies, at,
                    LLVMIsAPHINode(at) ? LLVMBuildPhi(ir->builder, LLVMTypeOf(at), "")
                                       : target_clone(ir, at, &(Map){0}));
        }
    }
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    VEC_EACH (entry, copies.entries)
        if (LLVMIsAInstruction((LLVMValueRef)entry->key))
            connect(&copies, (LLVMValueRef)entry->key, entry->value);
    return copy_of_block(&copies, first);
}

// The registers of the body that seldom runs count too, so it is kept small.
static void keep_loops_rolled(const Ir *ir, LLVMBasicBlockRef first) {
    unsigned kind = ir_metadata_kind(ir->llvm, "llvm.loop");
    for (LLVMBasicBlockRef block = first; block; block = LLVMGetNextBasicBlock(block))
        if (LLVMIsABranchInst(LLVMGetBasicBlockTerminator(block)))
            LLVMSetMetadata(LLVMGetBasicBlockTerminator(block), kind,
                            ir_loop_with_hint(ir->llvm, "llvm.loop.unroll.runtime.disable"));
}

// Only in a function's first block is one part of the fixed frame.
static void move_variables(const Ir *ir, LLVMBasicBlockRef from) {
    for (LLVMValueRef at = LLVMGetFirstInstruction(from), next; at; at = next) {
        next = LLVMGetNextInstruction(at);
        if (LLVMIsAAllocaInst(at) && LLVMIsAConstant(LLVMGetOperand(at, 0)))
            target_move_to_builder(ir, at);
    }
}

static LLVMValueRef is_present(const Ir *ir, const Guess *guess) {
    return LLVMIsAArgument(guess->base) ? LLVMBuildIsNotNull(ir->builder, guess->base, "")
                                        : LLVMConstAllOnes(LLVMInt1TypeInContext(ir->llvm));
}

static LLVMValueRef is_right(const Ir *ir, const Guess *guess) {
    LLVMValueRef offset = target_int64(ir, guess->offset);
    LLVMValueRef address =
        LLVMBuildGEP2(ir->builder, LLVMInt8TypeInContext(ir->llvm), guess->base, &offset, 1, "");
    return LLVMBuildICmp(ir->builder, LLVMIntEQ,
                         LLVMBuildLoad2(ir->builder, guess->type, address, ""), guess->value, "");
}

static LLVMValueRef holds_for_all(const Ir *ir, GuessList guesses,
                                  LLVMValueRef test(const Ir *ir, const Guess *guess)) {
    LLVMValueRef all = LLVMConstAllOnes(LLVMInt1TypeInContext(ir->llvm));
    VEC_EACH (guess, guesses)
        if (guess->value)
            all = LLVMBuildAnd(ir->builder, test(ir, guess), all, "");
    return all;
}

void guesses_assume(const Ir *ir, LLVMValueRef entry, GuessList guesses) {
    bool has_any = false;
    VEC_EACH (guess, guesses)
        has_any |= guess->value != NULL;
    if (!has_any)
        return;
    LLVMBasicBlockRef special = LLVMGetEntryBasicBlock(entry), general = repeat_body(ir, entry);
    keep_loops_rolled(ir, general);
    LLVMBasicBlockRef check = LLVMInsertBasicBlockInContext(ir->llvm, special, "");
    LLVMPositionBuilderAtEnd(ir->builder, LLVMInsertBasicBlockInContext(ir->llvm, check, ""));
    move_variables(ir, special);
    move_variables(ir, general);
    LLVMBuildCondBr(ir->builder, holds_for_all(ir, guesses, is_present), check, general);
    LLVMPositionBuilderAtEnd(ir->builder, check);
    LLVMBuildCondBr(ir->builder, holds_for_all(ir, guesses, is_right), special, general);
    VEC_EACH (guess, guesses)
        for (int i = 0; guess->value && i < guess->loads.count; i++)
            LLVMReplaceAllUsesWith(guess->loads.items[i], guess->value);
}
