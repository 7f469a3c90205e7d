// The sources of one command: compiled as if one after another, but at once where they can be.
#pragma once

#include "driver/options/request.h"

// Puts each source's outputs in place, and stops at the first that has an error, since later ones
// may need its modules. `link_inputs` gets the request's inputs, with an object for each source.
bool sources_compile(const Request *request, StringList *link_inputs);
