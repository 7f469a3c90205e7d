#include "frontend/support/context.h"

#include <string.h>

Name context_name_of(Context *context, const char *text, size_t length) {
    char short_name[128] = "";
    char *lower = length <= sizeof short_name ? short_name : arena_alloc(&context->arena, length);
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    return names_intern(&context->arena, &context->names, lower, length);
}

Name context_name(Context *context, const char *text) {
    return context_name_of(context, text, strlen(text));
}

bool pass_is_disabled(const Options *options, const char *name) {
    VEC_EACH (disabled, options->disabled_passes)
        if (strcmp(*disabled, name) == 0)
            return true;
    return false;
}
