// Calls that tell the runtime where threads wait, which addresses may be the host's, and with
// -fcheck=race what memory they use.
#include "codegen/cpu/cpu.h"

#include <string.h>

enum { SITE_LINE, SITE_NAME, SITE_SOURCE, SITE_TEXTS };

static LLVMValueRef site_of(const Ir *ir, LLVMValueRef instruction) {
    return LLVMGetMetadata(instruction, ir_metadata_kind(ir->llvm, SITE_KIND));
}

// Equal texts are one global, so that calls that differ in nothing else can be merged.
static LLVMValueRef node_text(const Ir *ir, LLVMValueRef node, int which) {
    LLVMValueRef texts[SITE_TEXTS];
    LLVMGetMDNodeOperands(node, texts);
    unsigned length;
    const char *text = LLVMGetMDString(texts[which], &length);
    text = arena_copy(&ir->context->arena, text, length);
    const char *name = arena_format(&ir->context->arena, "cuf.text.%s", text);
    return LLVMGetNamedGlobal(ir->module, name) ?: LLVMBuildGlobalString(ir->builder, text, name);
}

static LLVMValueRef site_text(const Ir *ir, LLVMValueRef instruction, int which) {
    return node_text(ir, site_of(ir, instruction), which);
}

static void call(const Ir *ir, const char *name, const LLVMValueRef *arguments, int count) {
    ir_call_named(ir, name, LLVMVoidTypeInContext(ir->llvm), arguments, count);
}

static LLVMValueRef as_generic(const Ir *ir, LLVMValueRef address) {
    return LLVMBuildPointerCast(ir->builder, address, target_pointer_type(ir), "");
}

static LLVMValueRef address_of(LLVMValueRef access) {
    return LLVMGetOperand(access, LLVMIsAStoreInst(access) != NULL);
}

static bool calls(LLVMValueRef instruction, const char *part_of_name) {
    return LLVMIsACallInst(instruction) &&
           strstr(target_name_of(LLVMGetCalledValue(instruction)), part_of_name);
}

// ---- Host memory ----

// It is pure, so it leaves a loop whenever the load of its address does.
static LLVMValueRef expand_bar(const Ir *ir, LLVMValueRef marker, const void *routine) {
    LLVMValueRef arguments[] = {LLVMGetOperand(marker, 0), NULL};
    LLVMValueRef name = LLVMGetMetadata(marker, ir_metadata_kind(ir->llvm, BAR_HOST));
    if (name)
        arguments[1] = node_text(ir, name, 0);
    LLVMValueRef result = ir_call_named(ir, routine, LLVMTypeOf(marker), arguments, name ? 2 : 1);
    ir_mark_pure(LLVMGetCalledValue(result));
    ir_add_attribute(LLVMGetCalledValue(result), LLVMAttributeFunctionIndex, "speculatable");
    return result;
}

bool cpu_is_bar(LLVMValueRef instruction) {
    return cpu_calls(instruction, "cuf_device_bar_host") ||
           cpu_calls(instruction, "cuf_device_lift_bar");
}

void cpu_bar_host_memory(const Ir *ir) {
    target_expand_calls(ir, BAR_HOST, expand_bar, "cuf_device_bar_host");
    target_expand_calls(ir, LIFT_BAR, expand_bar, "cuf_device_lift_bar");
}

// ---- Waits ----

bool cpu_add_poll(const Ir *ir, LLVMValueRef access) {
    if (!site_of(ir, access))
        return false;
    LLVMPositionBuilderBefore(ir->builder, access);
    call(ir, "cuf_device_poll",
         (LLVMValueRef[]){site_text(ir, access, SITE_LINE), as_generic(ir, address_of(access))}, 2);
    return true;
}

void cpu_locate_waits(const Ir *ir, bool of_groups) {
    EACH_FUNCTION(function, ir->module)
    for (LLVMValueRef at = target_first_instruction(function); at;
         at = target_next_instruction(at)) {
        bool waits = of_groups ? calls(at, "cooperative_groups") && calls(at, "sync_")
                               : calls(at, "cuf_device_sync") || calls(at, "cuf_device_warp_");
        if (!waits || !site_of(ir, at))
            continue;
        LLVMPositionBuilderBefore(ir->builder, at);
        call(ir, CPU_WAIT_SITE, (LLVMValueRef[]){site_text(ir, at, SITE_LINE)}, 1);
    }
}

// ---- Races ----

static bool is_private(LLVMValueRef address) {
    address = cpu_base_of(address);
    return LLVMIsAAllocaInst(address) ||
           LLVMGetPointerAddressSpace(LLVMTypeOf(address)) == SPACE_CONSTANT;
}

static void check(const Ir *ir, LLVMValueRef at, int name, int kind, LLVMValueRef address,
                  LLVMValueRef size, LLVMValueRef value) {
    if (is_private(address))
        return;
    LLVMValueRef fields[] = {site_text(ir, at, SITE_LINE), site_text(ir, at, name),
                             target_int32(ir, kind), target_int32(ir, 0)};
    LLVMValueRef contents = LLVMConstStructInContext(ir->llvm, fields, COUNT_OF(fields), false);
    LLVMValueRef site = LLVMAddGlobal(ir->module, LLVMTypeOf(contents), "cuf_access");
    LLVMSetInitializer(site, contents);
    LLVMSetLinkage(site, LLVMPrivateLinkage);
    LLVMValueRef none = LLVMConstNull(LLVMTypeOf(site)), base = cpu_base_of(address);
    LLVMValueRef arguments[] = {site, as_generic(ir, address), size,
                                value ? as_generic(ir, value) : none,
                                cpu_calls(base, CPU_SHARED_VARIABLE) ? as_generic(ir, base) : none};
    call(ir, "cuf_device_race_access", arguments, COUNT_OF(arguments));
}

static LLVMValueRef copy_in_memory(const Ir *ir, LLVMValueRef store) {
    LLVMValueRef value = LLVMGetOperand(store, 0);
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(store));
    LLVMPositionBuilderBefore(ir->builder, target_first_instruction(function));
    LLVMValueRef copy = LLVMBuildAlloca(ir->builder, LLVMTypeOf(value), "");
    LLVMPositionBuilderBefore(ir->builder, store);
    LLVMBuildStore(ir->builder, value, copy);
    return copy;
}

static void check_scalar(const Ir *ir, LLVMValueRef at) {
    bool loads = LLVMIsALoadInst(at), stores = LLVMIsAStoreInst(at);
    bool is_strong = (!loads && !stores) || LLVMGetVolatile(at);
    LLVMValueRef address = address_of(at);
    if (is_private(address))
        return;
    LLVMTypeRef type = LLVMTypeOf(loads ? at : LLVMGetOperand(at, !stores));
    uint64_t size = LLVMStoreSizeOfType(LLVMGetModuleDataLayout(ir->module), type);
    check(ir, at, SITE_NAME,
          (loads ? 0 : CUF_ACCESS_WRITES) | (is_strong ? CUF_ACCESS_IS_STRONG : 0), address,
          target_int64(ir, (int64_t)size), stores ? copy_in_memory(ir, at) : NULL);
    if (!is_strong || !LLVMGetFirstUse(at))
        return;
    LLVMPositionBuilderBefore(ir->builder, LLVMGetNextInstruction(at));
    call(ir, "cuf_device_race_acquire", (LLVMValueRef[]){as_generic(ir, address)}, 1);
}

static bool is_copy(LLVMValueRef at) {
    return LLVMIsAMemCpyInst(at) || LLVMIsAMemMoveInst(at);
}

static void check_instruction(const Ir *ir, LLVMValueRef at) {
    LLVMPositionBuilderBefore(ir->builder, at);
    if (LLVMIsAFenceInst(at)) {
        call(ir, "cuf_device_race_fence",
             (LLVMValueRef[]){target_int32(ir, LLVMIsAtomicSingleThread(at))}, 1);
    } else if (is_copy(at)) {
        LLVMValueRef source = LLVMGetOperand(at, 1), size = LLVMGetOperand(at, 2);
        check(ir, at, SITE_SOURCE, 0, source, size, NULL);
        check(ir, at, SITE_NAME, CUF_ACCESS_WRITES, LLVMGetOperand(at, 0), size, source);
    } else if (!LLVMIsACallInst(at)) {
        check_scalar(ir, at);
    }
}

void cpu_check_races(const Ir *ir, bool in_copies) {
    if (!ir->context->options.check_races)
        return;
    EACH_FUNCTION(function, ir->module)
    for (LLVMValueRef at = target_first_instruction(function); at; at = target_next_instruction(at))
        if (site_of(ir, at) && is_copy(at) == in_copies)
            check_instruction(ir, at);
}
