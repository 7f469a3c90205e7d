// Loads the *fields* of a kernel's structure, which are its scalars and its arrays' descriptors,
// all at once. In
//
//     if (i > 1) west = sea%p(i - 1, j)
//     if (j > 1) south = sea%q(i, j - 1)
//
// the descriptor of `q` would be loaded after the element of `p`, and the element of `q` could not
// be asked for until it came. A field moves up to the first load from the same structure. That
// load proves that the structure is present and allocated, so no other field of it can fault.
#include "codegen/ptx/ptx_parts.h"

#include "codegen/target/flow.h"
#include "codegen/target/waits.h"

#include <stdlib.h>
#include <string.h>

// The fields wait in registers, which only a small kernel with no loop has to spare.
enum { MOST_BYTES = 128, MOST_INSTRUCTIONS = 256 };

static const char size_key[] = "cuf.structure_bytes";

void ptx_mark_structure(const Ir *ir, const DeviceKernel *kernel, const Slot *slot,
                        LLVMValueRef entry, int parameter) {
    VEC_EACH (given, kernel->parameters) {
        if (given->offset != slot->offset || given->form != CUF_FORM_ADDRESS || given->rank ||
            given->symbol->type.category != TYPE_DERIVED)
            continue;
        const char *size = arena_format(&ir->context->arena, "%d", given->size);
        LLVMAddAttributeAtIndex(
            entry, parameter + 1,
            LLVMCreateStringAttribute(ir->llvm, size_key, strlen(size_key), size, strlen(size)));
    }
}

// 0 unless the parameter is a structure.
static int64_t structure_bytes(const Ir *ir, LLVMValueRef function, unsigned parameter) {
    LLVMAttributeRef mark =
        LLVMGetStringAttributeAtIndex(function, parameter + 1, size_key, strlen(size_key));
    if (!mark)
        return 0;
    unsigned length;
    const char *text = LLVMGetStringAttributeValue(mark, &length);
    return strtoll(arena_copy(&ir->context->arena, text, length), NULL, 10);
}

// Negative unless the address is a constant number of bytes into the structure.
static int64_t offset_in(const Ir *ir, LLVMValueRef structure, LLVMValueRef address) {
    if (address == structure)
        return 0;
    bool is_field = LLVMIsAGetElementPtrInst(address) && LLVMGetNumOperands(address) == 2 &&
                    LLVMGetOperand(address, 0) == structure &&
                    LLVMGetGEPSourceElementType(address) == LLVMInt8TypeInContext(ir->llvm) &&
                    LLVMIsAConstantInt(LLVMGetOperand(address, 1));
    return is_field ? LLVMConstIntGetSExtValue(LLVMGetOperand(address, 1)) : -1;
}

static bool is_small(const Flow *flow) {
    int count = 0;
    VEC_EACH (block, flow->blocks) {
        if ((*block)->last)
            return false;
        FLOW_EACH_INSTRUCTION(at, *block)
        count++;
    }
    return flow->is_structured && count <= MOST_INSTRUCTIONS;
}

// What was known of its value held only where it was.
static void move_before(const Ir *ir, LLVMValueRef load, LLVMValueRef first) {
    static const char *const facts[] = {"range", "nonnull", "noundef", "align"};
    for (int i = 0; i < COUNT_OF(facts); i++)
        LLVMSetMetadata(load, ir_metadata_kind(ir->llvm, facts[i]), NULL);
    LLVMPositionBuilderBefore(ir->builder, first);
    LLVMValueRef address = LLVMGetOperand(load, 0);
    if (LLVMIsAInstruction(address))
        LLVMSetOperand(load, 0, target_clone(ir, address, &(Map){0}));
    target_move_to_builder(ir, load);
}

// `room` is how many more bytes may move. LLVM merges the loads of one field.
static void gather(const Ir *ir, const Flow *flow, LLVMValueRef structure, int64_t size,
                   int64_t *room) {
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(ir->module);
    LLVMValueRef first = NULL;
    Map moved = {0}; // by their offsets, as constants
    VEC_EACH (block, flow->blocks)
        for (LLVMValueRef at = LLVMGetFirstInstruction((*block)->block), next; at; at = next) {
            next = LLVMGetNextInstruction(at);
            if (!waits_reads_invariant_data(at))
                continue;
            int64_t offset = offset_in(ir, structure, LLVMGetOperand(at, 0));
            int64_t bytes = (int64_t)LLVMABISizeOfType(layout, LLVMTypeOf(at));
            if (offset < 0 || offset > size - bytes)
                continue;
            first = first ?: at;
            FlowBlock *home = flow_block_of(flow, first);
            LLVMValueRef field = target_int32(ir, (int32_t)offset);
            int64_t cost = map_get(&moved, field) ? 0 : bytes;
            if (home == *block || !flow_dominates(home, *block) || cost > *room)
                continue;
            *room -= cost;
            map_put(&ir->context->arena, &moved, field, field);
            move_before(ir, at, first);
        }
}

void ptx_load_fields_first(const Ir *ir, LLVMValueRef function) {
    Flow flow = {0};
    int64_t room = MOST_BYTES;
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        int64_t size = structure_bytes(ir, function, i);
        if (!size)
            continue;
        if (!flow.blocks.count)
            flow = flow_of_optimized(&ir->context->arena, function);
        if (!is_small(&flow))
            return;
        gather(ir, &flow, LLVMGetParam(function, i), size, &room);
    }
}
