// Has each trip of a thread's loop load what the next will need, so that memory works while the
// thread computes. ptxas does that only for a body with no branch, and no load of what it stores.
//
//     do k = 2, n                                 p = a(2);  q = x(1)
//       x(k) = x(k - 1)/a(k)            ->        do k = 2, n
//     end do                                        if (k < n) next_p = a(k + 1)
//                                                   x(k) = q/p
//                                                   p = next_p;  q = the value just stored
//                                                 end do
//
// A load moves only if the loop's counters decide its address and whether it runs, so no address is
// read that was not before. If the loop stores to its array, the addresses are compared as it runs,
// and a match takes the stored value in place of a load.
#include "codegen/ptx/ptx_parts.h"
#include "codegen/ptx/threads/threads.h"
#include "codegen/ptx/threads/trips.h"
#include "codegen/target/waits.h"
#include "frontend/support/work/timing.h"

#include <llvm-c/DebugInfo.h>

enum {
    MOST_BYTES = 96,     // that wait in registers
    MOST_PRESSURE = 48,  // above it, those registers would cost too many threads
    MOST_STORES = 2,     // to one array
    LARGEST_BODY = 1000, // in instructions
};

typedef VEC(LLVMValueRef) ValueList;

typedef struct Stream {
    LLVMValueRef load;
    ValueList stores; // that may change what it reads, in order
} Stream;

typedef struct Pipeline {
    const Ir *ir;
    const Flow *flow;
    const FlowBlock *head, *entry;
    ValueList loads, stores;
    bool has_branch;
    VEC(Stream) streams;
} Pipeline;

// ---- Which loops ----

// One with a variable step strides over the grid, and has few trips.
static bool has_constant_step(const Pipeline *loop) {
    for (LLVMValueRef phi = LLVMGetFirstInstruction(loop->head->block); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi))
        for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
            LLVMValueRef next = LLVMGetIncomingValue(phi, i);
            if (LLVMIsABinaryOperator(next) && LLVMGetInstructionOpcode(next) == LLVMAdd &&
                LLVMGetOperand(next, 0) == phi && LLVMIsAConstantInt(LLVMGetOperand(next, 1)))
                return true;
        }
    return false;
}

// Whether it can neither stop the thread nor touch memory.
static bool only_computes(LLVMValueRef at) {
    if (LLVMIsAAtomicRMWInst(at) || LLVMIsAAtomicCmpXchgInst(at) || LLVMIsAFenceInst(at))
        return false;
    return !LLVMIsACallInst(at) ||
           (!ptx_may_not_return(at) && !waits_address_of(at) &&
            !target_has_attribute(LLVMGetCalledValue(at), LLVMAttributeFunctionIndex,
                                  "convergent"));
}

// Each trip must run to the end of the body.
static bool survey(Pipeline *loop) {
    Arena *arena = &loop->ir->context->arena;
    const FlowBlock *head = loop->head;
    int size = 0;
    for (int i = head->index; i <= head->last->index; i++) {
        const FlowBlock *block = loop->flow->blocks.items[i];
        VEC_EACH (to, block->successors)
            if (!flow_loop_has(head, *to) && block != head->last)
                return false;
        FLOW_EACH_INSTRUCTION(at, block) {
            if (++size > LARGEST_BODY || !only_computes(at))
                return false;
            loop->has_branch |= block != head || ptx_becomes_branch(at);
            if (LLVMIsALoadInst(at) || LLVMIsAStoreInst(at))
                VEC_PUSH(arena, LLVMIsALoadInst(at) ? &loop->loads : &loop->stores, at);
        }
    }
    return has_constant_step(loop);
}

// ---- Which loads ----

static LLVMTypeRef type_of_access(LLVMValueRef access) {
    return LLVMTypeOf(LLVMIsAStoreInst(access) ? LLVMGetOperand(access, 0) : access);
}

// 0 unless it is one whole, aligned register. Two such of one type are the same or do not overlap.
static int bytes_of(const Pipeline *loop, LLVMValueRef access) {
    LLVMTypeKind kind = LLVMGetTypeKind(type_of_access(access));
    unsigned bytes = (unsigned)LLVMABISizeOfType(LLVMGetModuleDataLayout(loop->ir->module),
                                                 type_of_access(access));
    bool is_plain =
        !LLVMGetVolatile(access) && LLVMGetOrdering(access) == LLVMAtomicOrderingNotAtomic;
    return is_plain && bytes >= 4 && bytes <= 8 && LLVMGetAlignment(access) >= bytes &&
                   (kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind ||
                    kind == LLVMIntegerTypeKind)
               ? (int)bytes
               : 0;
}

// A device procedure's dummy is still a generic pointer.
static bool is_global(LLVMValueRef address) {
    while (LLVMIsAGetElementPtrInst(address) || LLVMIsAAddrSpaceCastInst(address))
        address = LLVMGetOperand(address, 0);
    return LLVMGetPointerAddressSpace(LLVMTypeOf(address)) == SPACE_GLOBAL;
}

static bool is_unaliased(LLVMValueRef object) {
    LLVMValueRef function = object && LLVMIsAArgument(object) ? LLVMGetParamParent(object) : NULL;
    for (unsigned i = 0; function && i < LLVMCountParams(function); i++)
        if (LLVMGetParam(function, i) == object)
            return target_has_attribute(function, i + 1, "noalias");
    return false;
}

static bool comes_before(const Flow *flow, LLVMValueRef first, LLVMValueRef second) {
    const FlowBlock *a = flow_block_of(flow, first), *b = flow_block_of(flow, second);
    while (a == b && first && first != second)
        first = LLVMGetNextInstruction(first);
    return a == b ? first != NULL : a->index < b->index;
}

// Outside any inner loop.
static bool is_foreseen(const Pipeline *loop, Trip *trip, LLVMValueRef access) {
    const FlowBlock *block = flow_block_of(loop->flow, access);
    return (block == loop->head || (block->loop == loop->head && !block->last)) &&
           bytes_of(loop, access) && trip_reaches(trip, block) &&
           trip_value(trip, waits_address_of(access));
}

// Each must come after the load, in every trip.
static bool find_stores(const Pipeline *loop, Trip *current, Stream *stream) {
    LLVMValueRef array = waits_object_of(stream->load);
    if (waits_reads_invariant_data(stream->load))
        return true;
    VEC_EACH (store, loop->stores) {
        LLVMValueRef target = waits_object_of(*store);
        if (target && target != array)
            continue;
        if (!target || !is_foreseen(loop, current, *store) ||
            type_of_access(*store) != LLVMTypeOf(stream->load) ||
            !flow_dominates(flow_block_of(loop->flow, *store), loop->head->last) ||
            !comes_before(loop->flow, stream->load, *store))
            return false;
        VEC_PUSH(&loop->ir->context->arena, &stream->stores, *store);
    }
    return is_unaliased(array) && stream->stores.count <= MOST_STORES;
}

// Returns whether they are worth moving.
static bool choose_streams(Pipeline *loop, Trip *current, Trip *next) {
    int bytes = 0;
    bool gains = loop->has_branch;
    VEC_EACH (load, loop->loads) {
        LLVMValueRef address = waits_address_of(*load);
        Stream stream = {.load = *load};
        if (!is_global(address) || !flow_loop_has(loop->head, flow_block_of(loop->flow, address)) ||
            !is_foreseen(loop, next, *load) || !find_stores(loop, current, &stream))
            continue;
        VEC_PUSH(&loop->ir->context->arena, &loop->streams, stream);
        bytes += bytes_of(loop, *load);
        gains |= stream.stores.count > 0;
    }
    return gains && bytes && bytes <= MOST_BYTES;
}

// ---- Moving them ----

static LLVMValueRef global_address(const Pipeline *loop, Trip *trip, LLVMValueRef access) {
    return LLVMBuildPointerCast(loop->ir->builder, trip_value(trip, waits_address_of(access)),
                                LLVMPointerTypeInContext(loop->ir->llvm, SPACE_GLOBAL), "");
}

// As assembly, which LLVM will not sink to its use.
static LLVMValueRef load_if(const Pipeline *loop, Trip *trip, LLVMValueRef load,
                            LLVMValueRef condition) {
    int bits = 8 * bytes_of(loop, load);
    bool is_invariant = waits_reads_invariant_data(load);
    LLVMValueRef operands[] = {
        global_address(loop, trip, load),
        trip_both(trip, condition, trip_reaches(trip, flow_block_of(loop->flow, load)))};
    const char *text =
        arena_format(&loop->ir->context->arena, "mov.b%d $0, 0;\n\t@$2 ld.global%s.b%d $0, [$1];",
                     bits, is_invariant ? ".nc" : "", bits);
    LLVMValueRef call = ptx_build_assembly(loop->ir, LLVMTypeOf(load), text, operands, 2, true);
    LLVMInstructionSetDebugLoc(call, LLVMInstructionGetDebugLoc(load));
    return call;
}

static LLVMValueRef start_of(const FlowBlock *block) {
    LLVMValueRef at = LLVMGetFirstInstruction(block->block);
    while (LLVMIsAPHINode(at))
        at = LLVMGetNextInstruction(at);
    return at;
}

// Returns what the load will find in the next trip, at the end of this one.
static LLVMValueRef load_ahead(const Pipeline *loop, Trip *current, Trip *next,
                               const Stream *stream, LLVMValueRef start) {
    LLVMBuilderRef builder = loop->ir->builder;
    LLVMPositionBuilderBefore(builder, start);
    LLVMValueRef wanted = trip_takes(current, loop->head->last, loop->head);
    LLVMValueRef differs[MOST_STORES] = {0};
    for (int i = 0; i < stream->stores.count; i++) {
        differs[i] = LLVMBuildICmp(builder, LLVMIntNE,
                                   global_address(loop, current, stream->stores.items[i]),
                                   global_address(loop, next, stream->load), "");
        wanted = trip_both(current, wanted, differs[i]);
    }
    LLVMValueRef value = load_if(loop, next, stream->load, wanted);
    LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(loop->head->last->block));
    for (int i = 0; i < stream->stores.count; i++)
        value = LLVMBuildSelect(builder, differs[i], value,
                                LLVMGetOperand(stream->stores.items[i], 0), "");
    return value;
}

static bool pipeline(Pipeline *loop) {
    const Ir *ir = loop->ir;
    const FlowBlock *head = loop->head;
    LLVMValueRef start = start_of(head);
    LLVMPositionBuilderBefore(ir->builder, start);
    Trip current = trip_current(ir, loop->flow, head), next = trip_after(&current);
    if (!trip_takes(&current, head->last, head) || !choose_streams(loop, &current, &next))
        return false;
    Trip first = trip_first(ir, loop->flow, head, loop->entry);
    LLVMValueRef *phis = ARENA_ARRAY(&ir->context->arena, LLVMValueRef, loop->streams.count);
    for (int i = 0; i < loop->streams.count; i++) {
        const Stream *stream = &loop->streams.items[i];
        LLVMPositionBuilderBefore(ir->builder, LLVMGetBasicBlockTerminator(loop->entry->block));
        LLVMValueRef values[] = {
            load_if(loop, &first, stream->load, trip_takes(&first, loop->entry, head)), NULL};
        values[1] = load_ahead(loop, &current, &next, stream, start);
        LLVMPositionBuilderBefore(ir->builder, LLVMGetFirstInstruction(head->block));
        phis[i] = LLVMBuildPhi(ir->builder, LLVMTypeOf(stream->load), "");
        LLVMAddIncoming(phis[i], values,
                        (LLVMBasicBlockRef[]){loop->entry->block, head->last->block}, 2);
    }
    for (int i = 0; i < loop->streams.count; i++) {
        LLVMReplaceAllUsesWith(loop->streams.items[i].load, phis[i]);
        LLVMInstructionEraseFromParent(loop->streams.items[i].load);
    }
    return true;
}

// An inner loop is usually short, and finds its data in the cache.
static int pipeline_outer_loops(const Ir *ir, LLVMValueRef entry) {
    Flow flow = flow_of_optimized(&ir->context->arena, entry);
    int count = 0, pressure = -1;
    VEC_EACH (block, flow.blocks) {
        const FlowBlock *head = *block;
        Pipeline loop = {ir, &flow, head, .entry = head->dominator};
        if (!flow.is_structured || !head->last || head->loop || head->predecessors.count != 2 ||
            !LLVMIsABranchInst(LLVMGetBasicBlockTerminator(loop.entry->block)) || !survey(&loop))
            continue;
        pressure = pressure < 0 ? ptx_pressure_of(ir, entry) : pressure;
        count += pressure <= MOST_PRESSURE && pipeline(&loop);
    }
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    return count;
}

int ptx_pipeline_loops(const Ir *ir, LLVMValueRef entry) {
    return pass_is_on(&ir->context->options, "pipeline")
               ? TIMED(ir->context, "pipeline", pipeline_outer_loops(ir, entry))
               : 0;
}
