// A launch whose caller has no interface for the kernel. Each argument comes as a descriptor, and
// is checked against the kernel's record and passed in the form that the record asks for.
#include "rt/core/errors.h"
#include "rt/launch/images.h"
#include "rt/memory/memory.h"
#include "rt/memory/section.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct Argument {
    CufDescriptor *given;
    CufMemory memory;
    void *fetched; // a value that was in device memory
} Argument;

static int count_dummies(const CufKernel *kernel) {
    int count = 0;
    while (count < kernel->parameter_count && kernel->parameters[count].source == CUF_FROM_ARGUMENT)
        count++;
    return count;
}

static bool takes_value(const CufParameter *dummy) {
    return dummy->form == CUF_FORM_VALUE || dummy->form == CUF_FORM_OPTIONAL_VALUE;
}

// What the argument must be and is not; or NULL.
static const char *mismatch(const CufParameter *dummy, const Argument *argument) {
    const CufDescriptor *given = argument->given;
    if (takes_value(dummy))
        return given->base && !given->rank && given->element_size == dummy->size
                   ? NULL
                   : "a scalar of its dummy's type and kind";
    // -gpu=managed gives managed memory to data that is declared without it.
    if (given->base && argument->memory == CUF_MEMORY_HOST &&
        cufrt_memory_at(given->base) == CUF_MEMORY_HOST)
        return "in device or managed memory";
    if (dummy->form != CUF_FORM_ADDRESS &&
        (given->rank != dummy->rank || given->element_size != dummy->size))
        return "an array of its dummy's type, kind and rank";
    return NULL;
}

static void *pass(const CufParameter *dummy, Argument *argument, const char *site) {
    CufDescriptor *given = argument->given;
    if (!takes_value(dummy))
        return dummy->form == CUF_FORM_ADDRESS ? cuf_pack(given) : given;
    if (argument->memory != CUF_MEMORY_DEVICE && argument->memory != CUF_MEMORY_CONSTANT)
        return given->base;
    CufDescriptor value = *given;
    value.base = argument->fetched = malloc(dummy->size);
    cuf_assign_section_(&value, CUF_MEMORY_HOST, given, argument->memory, site);
    return value.base;
}

void cuf_launch_by_name_(void (*stub)(void), const char *name, const char *site,
                         const char *memories, ...) {
    (void)stub;
    CufKernel *kernel = cufrt_external_kernel(name);
    if (!kernel)
        cufrt_stop(site, "'%s' is launched with chevrons, but is not a kernel", name);
    int count = (int)strlen(memories);
    if (count != count_dummies(kernel))
        cufrt_stop(site, "kernel '%s' takes %d arguments, not %d", name, count_dummies(kernel),
                   count);
    Argument arguments[count + 1];
    void *passed[count + 1];
    va_list list;
    va_start(list, memories);
    for (int i = 0; i < count; i++)
        arguments[i] = (Argument){va_arg(list, CufDescriptor *), .memory = memories[i] - '0'};
    va_end(list);
    for (int i = 0; i < count; i++) {
        const CufParameter *dummy = &kernel->parameters[i];
        const char *needed = mismatch(dummy, &arguments[i]);
        if (needed)
            cufrt_stop(site, "argument '%s' of kernel '%s' must be %s", dummy->name, name, needed);
        passed[i] = pass(dummy, &arguments[i], site);
    }
    cuf_launch(kernel, passed);
    for (int i = 0; i < count; i++) {
        if (kernel->parameters[i].form == CUF_FORM_ADDRESS)
            cuf_end_argument(arguments[i].given, passed[i], true);
        free(arguments[i].fetched);
    }
}
