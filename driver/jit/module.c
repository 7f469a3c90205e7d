// Loads a program, and keeps its module data.
#include "driver/jit/module.h"

#include "rt/core/backend_parts.h"
#include "rt/core/devices.h"
#include "rt/launch/images.h"
#include "rt/launch/linking.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Module data is passed like an argument, from the module's bindings.
static CufKernel *kernel_record(CufjitModule *module, int index) {
    const KernelEntry *entry = &module->program->kernels.items[index];
    const CufjitKernel *public = &entry->public;
    CufParameter *parameters = ARENA_ARRAY(&module->arena, CufParameter, public->parameter_count);
    int *variables = module->variables_of_kernels[index] =
        ARENA_ARRAY(&module->arena, int, public->parameter_count);
    for (int i = 0; i < public->parameter_count; i++) {
        const CufjitParameter *each = &public->parameters[i];
        parameters[i] = (CufParameter){.name = each->name,
                                       .source = CUF_FROM_ARGUMENT,
                                       .form = each->form,
                                       .rank = each->rank,
                                       .size = each->size,
                                       .offset = each->offset};
        if (i >= public->argument_count)
            variables[i] = (int)(jit_find_variable(module->program, each->name) -
                                 module->program->variables.items);
    }
    CufKernel *kernel = ARENA_NEW(&module->arena, CufKernel);
    *kernel = (CufKernel){.name = public->name,
                          .image = &module->image,
                          .ptx_entries = {[CUF_VARIANT_USUAL] = public->usual_entry,
                                          [CUF_VARIANT_GENERAL] = public->entry},
                          .parameters = parameters,
                          .parameter_count = public->parameter_count,
                          .parameter_bytes = public->parameter_bytes,
                          .flags = entry->flags,
                          .static_shared_bytes = entry->static_shared_bytes,
                          .max_threads = entry->max_threads};
    memcpy(kernel->cluster, entry->cluster, sizeof kernel->cluster);
    return kernel;
}

static CufKernel *coarse_record(CufjitModule *module, CufKernel *kernel, const KernelEntry *entry) {
    CufKernel *coarse = ARENA_NEW(&module->arena, CufKernel);
    *coarse = *kernel;
    coarse->ptx_entries[CUF_VARIANT_USUAL] = entry->coarse_entry;
    coarse->ptx_entries[CUF_VARIANT_GENERAL] = entry->coarse_entry;
    coarse->parameter_bytes = cuf_coarse_parameter_bytes(kernel->parameter_bytes);
    coarse->coarsening = &entry->coarsening;
    kernel->flags |= CUF_KERNEL_COARSENS;
    return kernel->coarse_kernels[true] = coarse;
}

static void make_records(CufjitModule *module) {
    const CufjitProgram *program = module->program;
    Arena *arena = &module->arena;
    int count = program->variables.count;
    module->records = ARENA_ARRAY(arena, CufVariable, count);
    module->bindings = ARENA_ARRAY(arena, CufjitData, count);
    module->variables_of_kernels = ARENA_ARRAY(arena, int *, program->kernels.count);
    CufConstantUse *constants = ARENA_ARRAY(arena, CufConstantUse, count);
    CufKernel **kernels = ARENA_ARRAY(arena, CufKernel *, 2 * program->kernels.count);
    module->image = (CufImage){.abi_version = CUF_ABI_VERSION,
                               .source_path = VEC_LAST(program->sources).name,
                               .ptx = program->ptx,
                               .kernels = kernels,
                               .kernel_count = program->kernels.count,
                               .constants = constants,
                               .grows_stack = program->grows_stack};
    for (int i = 0; i < count; i++) {
        const VariableEntry *variable = &program->variables.items[i];
        module->records[i] = (CufVariable){
            .name = variable->public.name, .memory = variable->memory, .size = variable->bytes};
        if (*variable->ptx_name)
            constants[module->image.constant_count++] =
                (CufConstantUse){&module->records[i], variable->ptx_name};
    }
    for (int i = 0; i < program->kernels.count; i++)
        kernels[i] = kernel_record(module, i);
    for (int i = 0; i < program->kernels.count && cufrt_on_gpu(); i++)
        if (*program->kernels.items[i].coarse_entry)
            kernels[module->image.kernel_count++] =
                coarse_record(module, kernels[i], &program->kernels.items[i]);
}

static CufMemory memory_of(const VariableEntry *variable) {
    return variable->memory == CUF_MEMORY_MANAGED ? CUF_MEMORY_MANAGED : CUF_MEMORY_DEVICE;
}

static int digit_value(char digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static Status create_variable(CufjitModule *module, int index) {
    const VariableEntry *variable = &module->program->variables.items[index];
    if (variable->bytes < 0)
        return STATUS_OK;
    void **address = &module->records[index].addresses[module->device];
    TRY(jit_allocate(memory_of(variable), variable->bytes, address));
    int64_t count = variable->public.size ? variable->bytes / variable->public.size : 0;
    module->bindings[index] =
        cufjit_array(variable->public.type, variable->public.size, *address, 1, &count);
    char *bytes = calloc(variable->bytes + 1, 1);
    if (!bytes)
        return STATUS_MEMORY_ALLOCATION;
    size_t period = strlen(variable->initial) / 2;
    for (int64_t i = 0; period && i < variable->bytes; i++) {
        const char *digits = variable->initial + (2 * (i % period));
        bytes[i] = (char)((16 * digit_value(digits[0])) + digit_value(digits[1]));
    }
    Status status = jit_copy(*address, bytes, variable->bytes);
    free(bytes);
    return status;
}

static CufjitStatus load(CufjitModule *module) {
    make_records(module);
    Status status = STATUS_OK;
    for (int i = 0; !status && i < module->program->variables.count; i++)
        status = create_variable(module, i);
    if (status || cufrt_on_gpu())
        return jit_device_result(
            status ? status
                   : cufrt_backend->graphs->load_image(module->device, &module->image, NULL),
            "load the program");
    CufjitStatus linked =
        jit_load_cpu_code(module->program, &module->image, module->records, &module->cpu_code);
    cufrt_make_room_for_shared(module->image.shared_bytes);
    return linked;
}

CufjitStatus cufjit_load(CufjitProgram *program, CufjitModule **loaded) {
    if (loaded)
        *loaded = NULL;
    if (!loaded || !program || !program->ptx)
        return jit_fail(CUFJIT_ERROR_ARGUMENT,
                        loaded ? "the program has not compiled" : "an argument is NULL");
    Visit visit;
    CufjitStatus status = jit_enter(NULL, &visit);
    if (status)
        return status;
    CufjitModule *module = calloc(1, sizeof *module);
    if (module) {
        program->references++;
        *module = (CufjitModule){.program = program, .device = visit.device};
    }
    status = module ? load(module)
                    : jit_fail(CUFJIT_ERROR_MEMORY, "cannot load the program: out of memory");
    jit_leave(&visit);
    if (status)
        cufjit_unload(module);
    else
        *loaded = module;
    return status;
}

void cufjit_unload(CufjitModule *module) {
    if (!module)
        return;
    Visit visit;
    bool entered = jit_enter(&module->device, &visit) == CUFJIT_OK;
    cufrt_backend->forget_image(&module->image);
    cufrt_forget_links(&module->image);
    for (int i = 0; entered && i < module->program->variables.count; i++)
        jit_release(memory_of(&module->program->variables.items[i]),
                    module->records[i].addresses[module->device]);
    if (entered)
        jit_leave(&visit);
    jit_unload_cpu_code(module->cpu_code);
    cufjit_destroy(module->program);
    arena_release(&module->arena);
    free(module);
}

// ---- Module data ----

static int index_of_variable(const CufjitModule *module, const char *name) {
    if (!module)
        jit_fail(CUFJIT_ERROR_ARGUMENT, "the module is NULL");
    const VariableEntry *variable = module ? jit_find_variable(module->program, name) : NULL;
    return variable ? (int)(variable - module->program->variables.items) : -1;
}

static Status write_variable(CufjitModule *module, int index, const void *host, size_t bytes) {
    TRY(jit_copy(module->bindings[index].address, host, bytes));
    if (module->records[index].memory != CUF_MEMORY_CONSTANT)
        return STATUS_OK;
    TRY(cufrt_backend->publish_constant(module->device, &module->records[index], module->device,
                                        NULL));
    return cufrt_backend->await_stream(module->device, NULL);
}

static CufjitStatus transfer(CufjitModule *module, const char *name, void *host, size_t bytes,
                             bool writes) {
    int index = index_of_variable(module, name);
    if (index < 0)
        return CUFJIT_ERROR_ARGUMENT;
    const CufjitData *data = &module->bindings[index];
    if (!host || !data->address || !jit_is_contiguous(data))
        return jit_fail(CUFJIT_ERROR_ARGUMENT,
                        host ? "'%s' is not bound to contiguous memory"
                             : "the host's address for '%s' is NULL",
                        name);
    int64_t size = jit_element_count(data) * data->size;
    if ((int64_t)bytes != size)
        return jit_fail(CUFJIT_ERROR_ARGUMENT, "'%s' has %" PRId64 " bytes, not %zu", name, size,
                        bytes);
    Visit visit;
    CufjitStatus status = jit_enter(&module->device, &visit);
    if (status)
        return status;
    status = jit_device_result(writes ? write_variable(module, index, host, bytes)
                                      : jit_copy(host, data->address, bytes),
                               "copy module data");
    jit_leave(&visit);
    return status;
}

CufjitStatus cufjit_read(CufjitModule *module, const char *variable, void *host, size_t bytes) {
    return transfer(module, variable, host, bytes, false);
}

CufjitStatus cufjit_write(CufjitModule *module, const char *variable, const void *host,
                          size_t bytes) {
    return transfer(module, variable, (void *)host, bytes, true);
}

CufjitStatus cufjit_bind(CufjitModule *module, const char *name, const CufjitData *data) {
    int index = index_of_variable(module, name);
    if (index < 0)
        return CUFJIT_ERROR_ARGUMENT;
    const VariableEntry *variable = &module->program->variables.items[index];
    if (!data || variable->memory == CUF_MEMORY_CONSTANT)
        return jit_fail(CUFJIT_ERROR_ARGUMENT,
                        data ? "'%s' is constant, so it cannot be bound; write it"
                             : "the data for '%s' is NULL",
                        name);
    CufjitParameter wanted = variable->public;
    wanted.is_optional = variable->bytes < 0; // it may be made unallocated
    CufjitStatus status = jit_check_data(&wanted, data, "the variable");
    if (!status && variable->bytes >= 0 && jit_element_count(data) * data->size != variable->bytes)
        status =
            jit_fail(CUFJIT_ERROR_ARGUMENT, "'%s' has %" PRId64 " bytes, and the data does not",
                     name, variable->bytes);
    if (!status)
        module->bindings[index] = *data;
    return status;
}
