// Tells a debugger where each variable is.
//
// In optimised code this adds no instruction, so it leaves out what would need one: arrays whose
// bounds are not constant, shared and constant data, and threadIdx with its kin.
#include "codegen/llvm/build.h"
#include "codegen/llvm/debug/debug.h"
#include "codegen/nest/loop_kernel.h"

enum { DW_OP_DEREF = 6 };

typedef struct Shown {
    const char *name;
    Location at;
    unsigned argument; // its place among the dummies from 1, or 0
} Shown;

static bool keeps_variables(const Emitter *e) {
    return debug_keeps_variables(&e->ir.context->options);
}

static LLVMMetadataRef add_variable(Emitter *e, Shown shown, LLVMMetadataRef type) {
    LLVMDIBuilderRef builder = e->debug->builder;
    LLVMMetadataRef scope = e->frame.debug_scope, file = debug_file(e, shown.at);
    unsigned line = (unsigned)shown.at.line;
    bool is_kept = !keeps_variables(e); // so that it is "optimized out", and not unknown
    if (shown.argument)
        return LLVMDIBuilderCreateParameterVariable(builder, scope, WITH_LENGTH(shown.name),
                                                    shown.argument, file, line, type, is_kept,
                                                    LLVMDIFlagZero);
    return LLVMDIBuilderCreateAutoVariable(builder, scope, WITH_LENGTH(shown.name), file, line,
                                           type, is_kept, LLVMDIFlagZero, 0);
}

static bool is_in_frame(const Emitter *e, LLVMValueRef address) {
    return LLVMIsAAllocaInst(address) && LLVMGetInstructionParent(address) == e->frame.locals;
}

// The data is at `address`, or with `is_indirect` at the address that is stored there.
static void declare(Emitter *e, Shown shown, LLVMMetadataRef type, LLVMValueRef address,
                    bool is_indirect) {
    LLVMDIBuilderRef builder = e->debug->builder;
    LLVMMetadataRef at = debug_location(e, e->frame.procedure->symbol->location);
    bool is_computed = !is_in_frame(e, address);
    LLVMMetadataRef expression = LLVMDIBuilderCreateExpression(builder, (uint64_t[]){DW_OP_DEREF},
                                                               is_indirect || is_computed ? 1 : 0);
    (is_computed ? LLVMDIBuilderInsertDbgValueRecordAtEnd : LLVMDIBuilderInsertDeclareRecordAtEnd)(
        builder, address, add_variable(e, shown, type), expression, at,
        LLVMGetInsertBlock(BUILDER));
}

static LLVMValueRef hold(Emitter *e, LLVMValueRef address) {
    return stack_variable(e, pointer_type(e, SPACE_GENERIC), generic(e, address));
}

// `address` is that of the data, its view or its descriptor. `place` is NULL with a descriptor.
static void declare_at(Emitter *e, Shown shown, LLVMMetadataRef type, LLVMValueRef address,
                       const Place *place) {
    if (!keeps_variables(e) || (place && address == place->address && is_in_frame(e, address))) {
        declare(e, shown, type, address, false);
        return;
    }
    if (e->device->target == TARGET_CPU) {
        declare(e, shown, type, hold(e, address), true);
        return;
    }
    // On a GPU a location stays in one address space, so only a pointer can lead out of the stack.
    LLVMMetadataRef holder = place ? debug_type_of_holder(e, place) : NULL;
    if (holder) // as a local, since LLVM allows one description of each argument
        declare(e, (Shown){shown.name, shown.at, 0}, holder, hold(e, place->address), false);
}

#define SET_WORD(view, field, value)                                                               \
    set(e, advance(e, view, i64(e, (int64_t)offsetof(DebugView, field))), value)

static LLVMValueRef add_view(Emitter *e, const Place *place) {
    LLVMValueRef view =
        stack_fixed(e, (int64_t)offsetof(DebugView, dimensions[place->rank]), sizeof(int64_t));
    SET_WORD(view, address, generic(e, place->address));
    if (place->length)
        SET_WORD(view, length, place->length);
    for (int d = 0; d < place->rank; d++) {
        const Dimension *dimension = &place->dimensions[d];
        SET_WORD(view, dimensions[d].lower, dimension->lower);
        SET_WORD(view, dimensions[d].upper,
                 plus(e, dimension->lower, minus(e, dimension->extent, i64(e, 1))));
        SET_WORD(view, dimensions[d].stride, dimension->stride);
    }
    return view;
}

// NULL unless the code uses it. To name shared or constant data would give it storage.
static const Variable *bound_variable(Emitter *e, const Symbol *symbol) {
    if (keeps_variables(e) && map_get(&e->accessors, symbol))
        return variable_of(e, symbol);
    return symbol->cray_pointer ? NULL : map_get(&e->frame.variables, symbol);
}

static void describe(Emitter *e, const Symbol *symbol, const char *name, unsigned argument) {
    const Variable *variable = bound_variable(e, symbol);
    if (!variable || !(variable->descriptor || variable->place.address) ||
        (variable->place.rank && variable->place.sequence))
        return;
    Shown shown = {name, symbol->location, argument};
    if (variable->descriptor) {
        declare_at(e, shown, debug_type_of_descriptor(e, symbol), variable->descriptor, NULL);
        return;
    }
    Place place = variable->place;
    place.contiguous |= !place.rank;
    LLVMMetadataRef type = debug_type_in_place(e, &place);
    if (type)
        declare_at(e, shown, type, place.address, &place);
    else if (keeps_variables(e))
        declare_at(e, shown, debug_type_of_view(e, symbol, &place), add_view(e, &place), &place);
}

static void describe_indices(Emitter *e) {
    static const char *const names[] = {"threadidx", "blockidx", "blockdim", "griddim"};
    enum { AXES = 3 };
    const int64_t size = sizeof(int32_t);
    for (int i = 0; i < COUNT_OF(names); i++) {
        const Symbol *own =
            scope_find(e->frame.procedure->scope, context_name(e->ir.context, names[i]));
        if (own && !own->predefined && map_get(&e->frame.variables, own))
            continue;
        LLVMValueRef words = stack_fixed(e, AXES * size, (int)size);
        for (int axis = 0; axis < AXES; axis++)
            set(e, advance(e, words, i64(e, axis * size)),
                thread_word(e, (Predefined)(PREDEFINED_THREAD_IDX + i), axis));
        declare(e, (Shown){names[i], e->frame.procedure->symbol->location, 0},
                debug_type_of_index(e), words, false);
    }
}

// As USE may have renamed it. NULL if only the procedures that this one calls can see it.
static Name visible_name(const Scope *scope, const Symbol *symbol) {
    if (scope_find(scope, symbol->name) == symbol)
        return symbol->name;
    for (const Scope *outer = scope; outer; outer = outer->parent)
        VEC_EACH (entry, outer->symbols.entries)
            if (entry->value == symbol && scope_find(scope, entry->key) == symbol)
                return entry->key;
    return NULL;
}

// "grid%cells"; NULL for what is not a variable or a component of one.
static const char *host_name(Emitter *e, const Expr *source) {
    if (source->kind == EXPR_VARIABLE)
        return visible_name(e->frame.procedure->scope, source->symbol) ?: source->symbol->name;
    const char *base = source->kind == EXPR_COMPONENT ? host_name(e, source->component.base) : NULL;
    return base ? arena_format(e->arena, "%s%%%s", base, source->component.symbol->name) : NULL;
}

// The name of a variable that the loop assigns goes to the thread's own.
static void describe_host_data(Emitter *e, const LoopKernel *kernel) {
    VEC_EACH (capture, kernel->captures) {
        const char *name = capture->part == CAPTURE_WHOLE ? host_name(e, capture->source) : NULL;
        VEC_EACH (variable, kernel->variables)
            if ((*variable)->home && expr_whole_symbol((*variable)->home) == capture->dummy)
                name = NULL;
        if (name)
            describe(e, capture->dummy, name, 0);
    }
}

static void describe_procedure(Emitter *e) {
    const Procedure *procedure = e->frame.procedure;
    if (procedure->loop)
        describe_host_data(e, procedure->loop);
    for (int i = 0; i < procedure->dummies.count && !procedure->loop; i++)
        describe(e, procedure->dummies.items[i], procedure->dummies.items[i]->name,
                 (unsigned)i + 1);
    VEC_EACH (capture, procedure->facts.captures) {
        Name name = visible_name(procedure->scope, *capture);
        if (name && (*capture)->owner != procedure->scope)
            describe(e, *capture, name, 0);
    }
    if (keeps_variables(e))
        describe_indices(e);
}

// gdb takes a function's name for the function, so its result is named as gfortran names it.
static const char *local_name(Emitter *e, const Symbol *symbol) {
    return symbol->is_result && symbol->name == e->frame.procedure->symbol->name
               ? arena_format(e->arena, "__result_%s", symbol->name)
               : symbol->name;
}

DebugScope debug_open_scope(Emitter *e, const Scope *scope, Location at) {
    if (!scope || !e->frame.debug_scope || e->ir.context->options.debug != DEBUG_VARIABLES)
        return (DebugScope){0};
    DebugScope open = {scope, e->frame.debug_scope, LLVMGetInsertBlock(BUILDER),
                       new_block(e, "described")};
    if (scope != e->frame.procedure->scope)
        e->frame.debug_scope =
            LLVMDIBuilderCreateLexicalBlock(e->debug->builder, open.outer, debug_file(e, at),
                                            (unsigned)at.line, (unsigned)at.column);
    start_block(e, open.body);
    return open;
}

// Only now is it known which variables the code uses, so this goes back to the scope's start.
void debug_close_scope(Emitter *e, const DebugScope *open) {
    if (!open->scope)
        return;
    LLVMBasicBlockRef current = LLVMGetInsertBlock(BUILDER);
    LLVMPositionBuilderAtEnd(BUILDER, open->start);
    debug_at(e, NOWHERE);
    if (open->scope == e->frame.procedure->scope)
        describe_procedure(e);
    VEC_EACH (symbol, open->scope->declared)
        if ((*symbol)->kind == SYMBOL_VARIABLE && !(*symbol)->is_dummy)
            describe(e, *symbol, local_name(e, *symbol), 0);
    LLVMBuildBr(BUILDER, open->body);
    LLVMPositionBuilderAtEnd(BUILDER, current);
    e->frame.debug_scope = open->outer;
}
