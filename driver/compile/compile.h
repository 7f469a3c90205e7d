// One source file to an object, or to text.
#pragma once

#include "driver/options/request.h"

// Writes `output`, a file in the workspace, and the source's module files. What `output` holds
// depends on the request's goal; it is NULL for a check. False after reporting an error.
bool compile_source(const Request *request, const Input *input, const char *output);

// Appends the rule for make that names what the source reads.
bool compile_rule(const Request *request, const Input *input, Buffer *rule);

// The modules and submodules of a source. Finding them reports nothing.
typedef struct ModuleNames {
    bool are_known; // the source could be parsed
    StringList defined, used;
} ModuleNames;

ModuleNames compile_list_modules(const Request *request, const Input *input);
