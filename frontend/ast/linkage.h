// The names that tie host Fortran, device code and other objects together. They are stored in
// objects, so they cannot change.
#pragma once

#include "frontend/ast/symbol.h"

// Before a binding label: a kernel's host stub, then a device procedure's function, its image, and
// the image that stands in for that if the procedure is CUDA C.
#define LINKAGE_STUB_PREFIX "cuf_stub_"
#define LINKAGE_PROCEDURE_PREFIX "cuf_procedure_"
#define LINKAGE_IMAGE_PREFIX "cuf_image_of_"
#define LINKAGE_ADAPTER_PREFIX "cuf_adapter_of_"

// Before the name of an external procedure, as a symbol that says that it has a CUDA dummy.
#define LINKAGE_RECEIVER_PREFIX "cuf_receiver_"

// A kernel's PTX entry, or a device procedure's function: `module_name_`, `name_` for an external,
// or the binding label.
const char *linkage_procedure(Context *context, const Procedure *procedure);

// The C function that a kernel's host stub calls, with one pointer for each dummy.
const char *linkage_launcher(Context *context, const Procedure *kernel);

// The CufVariable of a static variable that is neither allocatable nor a pointer.
const char *linkage_variable_record(Context *context, const Symbol *variable);

// The CufLocator of a module's allocatable or pointer variable.
const char *linkage_variable_locator(Context *context, const Symbol *variable);

// Which of the two a variable has, if any: it must be device, constant or managed data.
bool linkage_has_record(const Symbol *variable);
bool linkage_has_locator(const Symbol *variable);

// For calls between objects: a device procedure's function, and a variable that holds its CufImage.
const char *linkage_device_function(Context *context, const Procedure *procedure, bool gives_shape);
const char *linkage_image_of(Context *context, const Procedure *procedure);

// A name that generated host code declares for an entity. It differs for each role and entity.
const char *linkage_host_name(Context *context, const char *role, const Scope *owner, Name name);

// The role of the specific that gfortran sees in a generic whose own are all hidden from it.
#define LINKAGE_PLACEHOLDER_ROLE "never"

// Whether an interface is to a function that the target supplies: an operation of CUDA, or maths.
bool linkage_is_library_function(const Procedure *procedure);
bool linkage_is_maths_procedure(const Procedure *procedure);
bool linkage_is_maths_function(const char *name);
