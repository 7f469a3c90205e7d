// A slice is a type of LLVM's type-based alias analysis. Each dimension of each array is the root
// of a tree of its own, since LLVM takes the types of different trees to overlap.
#include "codegen/target/aliasing/slices.h"

#include <inttypes.h>
#include <string.h>

static LLVMValueRef text_node(const Ir *ir, const char *text) {
    return LLVMMDStringInContext(ir->llvm, text, (unsigned)strlen(text));
}

LLVMValueRef slices_tag(const Ir *ir, int array, int dimension, int64_t subscript) {
    Arena *arena = &ir->context->arena;
    LLVMValueRef name = text_node(ir, arena_format(arena, "array %d, %d", array, dimension));
    LLVMValueRef zero = LLVMConstNull(LLVMInt64TypeInContext(ir->llvm));
    LLVMValueRef parts[] = {text_node(ir, arena_format(arena, "%" PRId64, subscript)),
                            LLVMMDNodeInContext(ir->llvm, &name, 1), zero};
    parts[0] = parts[1] = LLVMMDNodeInContext(ir->llvm, parts, COUNT_OF(parts));
    return LLVMMDNodeInContext(ir->llvm, parts, COUNT_OF(parts));
}

void slices_mark(const Ir *ir, LLVMValueRef access, LLVMValueRef tag) {
    LLVMSetMetadata(access, ir_metadata_kind(ir->llvm, "tbaa"), tag);
}

// Its name and its root; NULL for an access with no slice.
typedef struct Slice {
    LLVMValueRef name, root;
} Slice;

static Slice slice_of(const Ir *ir, LLVMValueRef access) {
    LLVMValueRef parts[3] = {LLVMGetMetadata(access, ir_metadata_kind(ir->llvm, "tbaa"))};
    for (int level = 0; level < 2; level++) {
        if (!parts[0] || LLVMGetMDNodeNumOperands(parts[0]) != COUNT_OF(parts))
            return (Slice){0};
        LLVMGetMDNodeOperands(parts[0], parts);
    }
    return (Slice){parts[0], parts[1]};
}

bool slices_differ(const Ir *ir, LLVMValueRef access, LLVMValueRef other) {
    Slice a = slice_of(ir, access), b = slice_of(ir, other);
    return a.root && a.root == b.root && a.name != b.name;
}
