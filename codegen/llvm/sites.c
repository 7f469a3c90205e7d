// Tells the CPU target where in the source an access or a wait is; see `cuf.site` in
// device_module.h.
#include "codegen/llvm/build.h"

#include <string.h>

static LLVMValueRef text_node(Emitter *e, const char *text) {
    return LLVMMDStringInContext(e->ir.llvm, text, strlen(text));
}

LLVMValueRef site_mark(Emitter *e, LLVMValueRef instruction, const char *name, const char *source) {
    // A group's barrier has the site of its caller.
    if (!e->at.file || !LLVMIsAInstruction(instruction) ||
        strstr(e->at.file->path, "modules/device/cooperative_groups.cuf"))
        return instruction;
    LLVMValueRef texts[] = {
        text_node(e, arena_format(e->arena, "%s:%d", e->at.file->path, e->at.line)),
        text_node(e, name ? name : "?"), text_node(e, source ? source : "?")};
    LLVMSetMetadata(instruction, ir_metadata_kind(e->ir.llvm, SITE_KIND),
                    LLVMMDNodeInContext(e->ir.llvm, texts, COUNT_OF(texts)));
    return instruction;
}

LLVMValueRef site_mark_access(Emitter *e, LLVMValueRef access, const Place *place) {
    bool matters = place->is_volatile || e->ir.context->options.check_races;
    return matters ? site_mark(e, access, place->name, NULL) : access;
}

void site_mark_iteration(Emitter *e, LLVMValueRef number, int depth) {
    if (e->ir.context->options.check_races)
        ir_call_named(&e->ir, "cuf_device_race_iteration", void_type(e),
                      (LLVMValueRef[]){number, i32(e, depth)}, 2);
}
