// The GPU's definitions of the operations in wmma.def, as LLVM IR. Each moves fragments between
// memory and the registers of an NVVM intrinsic. Once it is inlined, the memory goes.
#include "codegen/ptx/ptx_parts.h"

#include <string.h>

// How a lane holds its share of a matrix.
typedef struct Fragment {
    const char *ptx_type, *register_type;
    int registers;
} Fragment;

static const Fragment input_f16 = {"f16", "<2 x half>", 8}, sum_f16 = {"f16", "<2 x half>", 4};
static const Fragment input_tf32 = {"tf32", "i32", 4}, sum_f32 = {"f32", "float", 8};
static const Fragment input_f64 = {"f64", "double", 1}, sum_f64 = {"f64", "double", 2};

typedef struct MatrixOperation {
    enum { LOAD, LOAD_SUM, STORE_SUM, PRODUCT } action;
    const char *name, *shape;
    const char *variant; // of the intrinsic: "a.col" for a load, "col.row" for a product
    const Fragment *input, *sum, *addend;
} MatrixOperation;

#define TEXT(name) #name
#define ROW(action, name, rows, columns, depth, ...)                                               \
    {action, TEXT(name), "m" #rows "n" #columns "k" #depth, __VA_ARGS__},

static const MatrixOperation operations[] = {
#define WMMA_LOAD(name, m, n, k, part, layout, input)                                              \
    ROW(LOAD, name, m, n, k, #part "." #layout, &input_##input, NULL, NULL)
#define WMMA_LOAD_SUM(name, m, n, k, input, sum)                                                   \
    ROW(LOAD_SUM, name, m, n, k, NULL, &input_##input, &sum_##sum, NULL)
#define WMMA_STORE_SUM(name, m, n, k, input, sum)                                                  \
    ROW(STORE_SUM, name, m, n, k, NULL, &input_##input, &sum_##sum, NULL)
#define WMMA_PRODUCT(name, m, n, k, a, b, input, d, c)                                             \
    ROW(PRODUCT, name, m, n, k, #a "." #b, &input_##input, &sum_##d, &sum_##c)
#include "rt/include/wmma.def"
};

static const PtxLevel half_inputs = {70, 63}, wider_inputs = {80, 70};

// The type in which an intrinsic returns a fragment.
static const char *result_type(Arena *arena, const Fragment *fragment) {
    if (fragment->registers == 1)
        return fragment->register_type;
    Buffer type = {.arena = arena};
    for (int i = 0; i < fragment->registers; i++)
        buffer_format(&type, "%s%s", i ? ", " : "{", fragment->register_type);
    buffer_add_char(&type, '}');
    return buffer_text(&type);
}

// Loads the fragment that the parameter `name` points to. Returns its registers as arguments.
static const char *read_fragment(Buffer *ir, const Fragment *fragment, const char *name) {
    const char *type = fragment->register_type;
    Buffer arguments = {.arena = ir->arena};
    for (int i = 0; i < fragment->registers; i++) {
        buffer_format(ir, "%%%s.at%d = getelementptr %s, ptr %%%s, i32 %d\n", name, i, type, name,
                      i);
        buffer_format(ir, "%%%s.%d = load %s, ptr %%%s.at%d, align 2\n", name, i, type, name, i);
        buffer_format(&arguments, "%s%s %%%s.%d", i ? ", " : "", type, name, i);
    }
    return buffer_text(&arguments);
}

// Loads the fragment, or stores `registers`. The instruction is faster when it names the tile's
// address space, and the test for that folds away wherever the space is known.
static void move_tile(Buffer *ir, const MatrixOperation *operation, const Fragment *fragment,
                      const char *variant, const char *registers) {
    static const int spaces[] = {SPACE_SHARED, SPACE_GLOBAL};
    const char *type = result_type(ir->arena, fragment);
    buffer_format(ir,
                  "%%%s = call i1 @llvm.nvvm.isspacep.shared(ptr %%tile)\n"
                  "br i1 %%%s, label %%%s.%d, label %%%s.%d\n",
                  variant, variant, variant, spaces[0], variant, spaces[1]);
    for (int i = 0; i < COUNT_OF(spaces); i++) {
        const char *arm = arena_format(ir->arena, "%s.%d", variant, spaces[i]);
        const char *pointer = arena_format(ir->arena, "ptr addrspace(%d)", spaces[i]);
        const char *call = arena_format(
            ir->arena, "@llvm.nvvm.wmma.%s.%s.%s.stride.%s.p%d(%s %%%s.tile", operation->shape,
            registers ? "store" : "load", variant, fragment->ptx_type, spaces[i], pointer, arm);
        buffer_format(ir, "%s: %%%s.tile = addrspacecast ptr %%tile to %s\n", arm, arm, pointer);
        if (registers)
            buffer_format(ir, "call void %s, %s, i32 %%stride)\n", call, registers);
        else
            buffer_format(ir,
                          "%%%s.loaded = call %s %s, i32 %%stride)\n"
                          "store %s %%%s.loaded, ptr %%fragment, align 2\n",
                          arm, type, call, type, arm);
        buffer_add_text(ir, "br label %moved\n");
    }
}

// The product would otherwise cut the extra bits off.
static void round_to_tf32(Buffer *ir) {
    for (int i = 0; i < input_tf32.registers; i++)
        buffer_format(ir,
                      "%%at%d = getelementptr float, ptr %%fragment, i32 %d\n"
                      "%%exact%d = load float, ptr %%at%d\n"
                      "%%rounded%d = call i32 @llvm.nvvm.f2tf32.rna(float %%exact%d)\n"
                      "store i32 %%rounded%d, ptr %%at%d\n",
                      i, i, i, i, i, i, i, i);
}

static void move_sum(Buffer *ir, const MatrixOperation *operation) {
    static const char *const layouts[] = {"col", "row"};
    bool stores = operation->action == STORE_SUM;
    buffer_format(ir, "(%s, i32 %%stride, ptr %%layout) convergent alwaysinline {\n",
                  stores ? "ptr %tile, ptr %fragment" : "ptr %fragment, ptr %tile");
    const char *registers = stores ? read_fragment(ir, operation->sum, "fragment") : NULL;
    buffer_add_text(ir, "%absent = icmp eq ptr %layout, null\n"
                        "br i1 %absent, label %col, label %given\n"
                        "given: %code = load i32, ptr %layout\n"
                        "switch i32 %code, label %col [i32 0, label %row]\n");
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        buffer_format(ir, "%s:\n", layouts[i]);
        move_tile(ir, operation, operation->sum,
                  arena_format(ir->arena, "%s.%s", stores ? "d" : "c", layouts[i]), registers);
    }
    buffer_add_text(ir, "moved:\n");
}

static void multiply(Buffer *ir, const MatrixOperation *operation) {
    buffer_add_text(ir, "(ptr %d, ptr %a, ptr %b, ptr %c) convergent alwaysinline {\n");
    const char *a = read_fragment(ir, operation->input, "a");
    const char *b = read_fragment(ir, operation->input, "b");
    const char *c = read_fragment(ir, operation->addend, "c");
    const char *types = operation->input->ptx_type;
    if (operation->input == &input_f16)
        types =
            arena_format(ir->arena, "%s.%s", operation->sum->ptx_type, operation->addend->ptx_type);
    const char *type = result_type(ir->arena, operation->sum);
    buffer_format(ir,
                  "%%sum = call %s @llvm.nvvm.wmma.%s.mma.%s.%s(%s, %s, %s)\n"
                  "store %s %%sum, ptr %%d, align 2\n",
                  type, operation->shape, operation->variant, types, a, b, c, type);
}

static void define(Buffer *ir, const MatrixOperation *operation) {
    buffer_format(ir, "define void @cuf_device_%s", operation->name);
    switch (operation->action) {
    case LOAD:
        buffer_add_text(ir, "(ptr %fragment, ptr %tile, i32 %stride) convergent alwaysinline {\n");
        move_tile(ir, operation, operation->input, operation->variant, NULL);
        buffer_add_text(ir, "moved:\n");
        if (operation->input == &input_tf32)
            round_to_tf32(ir);
        break;
    case LOAD_SUM:
    case STORE_SUM: move_sum(ir, operation); break;
    case PRODUCT: multiply(ir, operation); break;
    }
    buffer_add_text(ir, "ret void }\n");
}

bool ptx_define_matrix_operation(const char *name, Buffer *ir, PtxLevel *needed) {
    for (int i = 0; i < COUNT_OF(operations); i++)
        if (strcmp(operations[i].name, name) == 0) {
            define(ir, &operations[i]);
            *needed = operations[i].input == &input_f16 ? half_inputs : wider_inputs;
            return true;
        }
    return false;
}
