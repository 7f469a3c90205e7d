// A catalogue has one field on each line, in the order of the `walk` functions, and then the PTX.
#include "driver/jit/jit_parts.h"

#include "codegen/llvm/defaults.h"
#include "codegen/ptx/ptx.h"
#include "codegen/records.h"
#include "frontend/ast/constant.h"
#include "frontend/ast/linkage.h"
#include "frontend/support/diagnostics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// ---- The format: the same walk writes it and reads it ----

typedef struct Walk {
    Buffer *written; // NULL when reading
    char *unread;
    Arena *arena;
} Walk;

static void walk_text(Walk *walk, const char **text) {
    if (walk->written) {
        buffer_format(walk->written, "%s\n", *text);
        return;
    }
    const char *line = strsep(&walk->unread, "\n");
    *text = line ? line : "";
}

static int64_t walked_number(Walk *walk, int64_t number) {
    const char *text = walk->written ? arena_format(walk->arena, "%" PRId64, number) : NULL;
    walk_text(walk, &text);
    return strtoll(text, NULL, 10);
}

#define WALK_NUMBER(walk, field) ((field) = walked_number(walk, (int64_t)(field)))

static void walk_parameter(Walk *walk, CufjitParameter *parameter) {
    walk_text(walk, &parameter->name);
    walk_text(walk, &parameter->type_name);
    WALK_NUMBER(walk, parameter->type);
    WALK_NUMBER(walk, parameter->size);
    WALK_NUMBER(walk, parameter->rank);
    WALK_NUMBER(walk, parameter->intent);
    WALK_NUMBER(walk, parameter->is_optional);
    WALK_NUMBER(walk, parameter->form);
    WALK_NUMBER(walk, parameter->offset);
    WALK_NUMBER(walk, parameter->is_fixed);
    WALK_NUMBER(walk, parameter->fixed_bits);
}

static void walk_kernel(Walk *walk, KernelEntry *entry) {
    CufjitKernel *kernel = &entry->public;
    walk_text(walk, &kernel->name);
    walk_text(walk, &kernel->entry);
    walk_text(walk, &kernel->usual_entry);
    WALK_NUMBER(walk, kernel->argument_count);
    WALK_NUMBER(walk, kernel->parameter_count);
    WALK_NUMBER(walk, kernel->parameter_bytes);
    WALK_NUMBER(walk, kernel->needs_services);
    WALK_NUMBER(walk, entry->flags);
    WALK_NUMBER(walk, entry->static_shared_bytes);
    WALK_NUMBER(walk, entry->max_threads);
    for (int i = 0; i < COUNT_OF(entry->cluster); i++)
        WALK_NUMBER(walk, entry->cluster[i]);
    walk_text(walk, &entry->coarse_entry);
    WALK_NUMBER(walk, entry->coarsening.axis);
    WALK_NUMBER(walk, entry->coarsening.factor);
    WALK_NUMBER(walk, entry->coarsening.block_extent);
    WALK_NUMBER(walk, entry->coarsening.largest_block);
    if (!walk->written)
        kernel->parameters = ARENA_ARRAY(walk->arena, CufjitParameter, kernel->parameter_count);
    for (int i = 0; i < kernel->parameter_count; i++)
        walk_parameter(walk, (CufjitParameter *)&kernel->parameters[i]);
}

static void walk_variable(Walk *walk, VariableEntry *variable) {
    walk_parameter(walk, &variable->public);
    WALK_NUMBER(walk, variable->memory);
    WALK_NUMBER(walk, variable->bytes);
    walk_text(walk, &variable->record);
    walk_text(walk, &variable->ptx_name);
    walk_text(walk, &variable->initial);
}

static void walk_program(Walk *walk, CufjitProgram *program) {
    WALK_NUMBER(walk, program->grows_stack);
    WALK_NUMBER(walk, program->kernels.count);
    WALK_NUMBER(walk, program->variables.count);
    if (!walk->written) {
        program->kernels.items = ARENA_ARRAY(walk->arena, KernelEntry, program->kernels.count);
        program->variables.items =
            ARENA_ARRAY(walk->arena, VariableEntry, program->variables.count);
    }
    VEC_EACH (kernel, program->kernels)
        walk_kernel(walk, kernel);
    VEC_EACH (variable, program->variables)
        walk_variable(walk, variable);
}

// The cache has checked that the text is whole, and its key that this library wrote it.
bool jit_read_catalogue(CufjitProgram *program, const char *text) {
    Walk walk = {.unread = arena_copy(&program->arena, text, strlen(text)),
                 .arena = &program->arena};
    walk_program(&walk, program);
    program->ptx = walk.unread;
    return program->ptx;
}

// ---- What it says ----

const char *jit_full_name(Context *context, const Symbol *symbol) {
    const Scope *module = symbol->owner->kind == SCOPE_MODULE ? symbol->owner : NULL;
    return module ? arena_format(&context->arena, "%s::%s", module->name, symbol->name)
                  : symbol->name;
}

static CufjitParameter describe_symbol(Context *context, const Symbol *symbol) {
    static const int types[] = {[TYPE_INTEGER] = CUFJIT_INTEGER,
                                [TYPE_REAL] = CUFJIT_REAL,
                                [TYPE_COMPLEX] = CUFJIT_COMPLEX,
                                [TYPE_LOGICAL] = CUFJIT_LOGICAL,
                                [TYPE_CHARACTER] = CUFJIT_CHARACTER,
                                [TYPE_DERIVED] = CUFJIT_DERIVED,
                                [TYPE_NONE] = 0};
    CufjitParameter parameter = {
        .name = jit_full_name(context, symbol),
        .type_name = type_text(context, symbol->type),
        .type = types[symbol->type.category],
        .size = (int)type_size(symbol->type),
        .rank = symbol->shape.rank,
        .intent = SYMBOL_HAS(symbol, INTENT_IN)      ? CUFJIT_INTENT_IN
                  : SYMBOL_HAS(symbol, INTENT_OUT)   ? CUFJIT_INTENT_OUT
                  : SYMBOL_HAS(symbol, INTENT_INOUT) ? CUFJIT_INTENT_INOUT
                                                     : CUFJIT_INTENT_NONE,
        .is_optional = SYMBOL_HAS(symbol, OPTIONAL),
        .form = symbol->shape.kind == SHAPE_DEFERRED ? CUFJIT_DEFERRED_SHAPE : CUFJIT_ADDRESS,
        .is_fixed = symbol->fixed_value != NULL,
    };
    if (symbol->fixed_value)
        constant_to_bytes(symbol->fixed_value, &parameter.fixed_bits);
    return parameter;
}

static const char *initial_text(Context *context, const Symbol *symbol) {
    const Constant *value = records_initial_value(context, symbol);
    int64_t size = 0;
    const unsigned char *bytes =
        value ? (unsigned char *)constant_lay_out(context, value, symbol->location, &size) : NULL;
    char *text = arena_alloc(&context->arena, (2 * (size_t)size) + 1);
    for (int64_t i = 0; i < 2 * size; i++)
        text[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] % 16 : bytes[i / 2] / 16];
    return text;
}

static void add_variable(Context *context, CufjitProgram *described, const Symbol *symbol,
                         const char *ptx_name) {
    VariableEntry variable = {.public = describe_symbol(context, symbol),
                              .bytes = -1,
                              .record = "",
                              .ptx_name = ptx_name,
                              .initial = ""};
    VEC_EACH (known, described->variables)
        if (strcmp(known->public.name, variable.public.name) == 0)
            return;
    variable.memory = records_memory(symbol->memory);
    if (!symbol_is_indirect(symbol)) {
        variable.bytes = symbol_element_count(symbol) * type_size(symbol->type);
        variable.record = linkage_variable_record(context, symbol);
        variable.initial = initial_text(context, symbol);
    }
    VEC_PUSH(&context->arena, &described->variables, variable);
}

static void add_kernel(Context *context, CufjitProgram *described, const DeviceKernel *kernel,
                       const PtxModule *ptx, int index) {
    const Procedure *procedure = kernel->procedure;
    CufjitParameter *parameters =
        ARENA_ARRAY(&context->arena, CufjitParameter, kernel->parameters.count);
    for (int i = 0; i < kernel->parameters.count; i++) {
        const KernelParameter *parameter = &kernel->parameters.items[i];
        parameters[i] = describe_symbol(context, parameter->symbol);
        parameters[i].form = (CufjitForm)parameter->form;
        parameters[i].offset = parameter->offset;
        if (parameter->source != CUF_FROM_ARGUMENT)
            add_variable(context, described, parameter->symbol, "");
    }
    KernelEntry entry = {.public = {jit_full_name(context, procedure->symbol),
                                    ptx->entries[index].variants[CUF_VARIANT_GENERAL],
                                    ptx->entries[index].variants[CUF_VARIANT_USUAL], parameters,
                                    procedure->dummies.count, kernel->parameters.count,
                                    kernel->parameter_bytes,
                                    ptx->has_services || kernel_sets_defaults(procedure)},
                         .flags = records_kernel_flags(procedure, ptx->reads_stack_size[index]),
                         .static_shared_bytes = kernel->static_shared_bytes,
                         .max_threads = procedure->launch_bounds[0],
                         .coarse_entry = ptx->entries[index].coarse ?: "",
                         .coarsening = ptx->entries[index].coarsening};
    memcpy(entry.cluster, procedure->cluster_dims, sizeof entry.cluster);
    VEC_PUSH(&context->arena, &described->kernels, entry);
}

typedef struct Request {
    const Program *checked;
    Buffer *text;
} Request;

static bool describe(Ir ir, void *state) {
    const Request *request = state;
    Context *context = ir.context;
    const DeviceIr *device = device_ir_build(context, ir.llvm, request->checked, TARGET_GPU);
    if (!device)
        return false;
    if (device->writes)
        diag_unsupported(context, device->first_write,
                         "output from a kernel that libcufjit compiles");
    VEC_EACH (import, device->imports)
        diag_error(context, (*import)->symbol->location, "no source has the body of '%s'",
                   (*import)->symbol->name);
    ir.module = device->module;
    PtxModule ptx;
    if (context->error_count || !ptx_lower(&ir, device, &ptx))
        return false;

    CufjitProgram described = {.grows_stack = device->grows_stack};
    for (int i = 0; i < device->constants.count; i++)
        add_variable(context, &described, device->constants.items[i].symbol, ptx.constants[i]);
    for (int i = 0; i < device->kernels.count; i++)
        add_kernel(context, &described, &device->kernels.items[i], &ptx, i);
    walk_program(&(Walk){.written = request->text, .arena = &context->arena}, &described);
    return ptx_emit(&ir, &ptx, request->text);
}

bool jit_write_catalogue(Context *context, const Program *checked, Buffer *text) {
    return backend_run(context, describe, &(Request){checked, text});
}
