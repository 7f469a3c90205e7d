// Arrays from outside a nest that its threads do not use in place.
#pragma once

#include "codegen/nest/analysis.h"

// The most that a kernel is given by value, of a structure or an array.
enum { MOST_BYTES_BY_VALUE = 2048 };

bool array_goes_by_value(const Expr *array);
bool array_can_be_reduced(const Expr *array);

// For the group of a host array, once its variable is known: reports one that no kernel can have.
void check_host_array(Nest *nest, const Group *group);

// For one that the loop assigns, and that is no reduction.
void examine_host_array(Work *work, Nest *nest, Datum *datum);

// For the group of a device array that has its steps. It may join Analysis.device_data.
void examine_device_array(Work *work, Nest *nest, Group *group);

// Whether nothing changes these host integers from a step of the unit until it returns.
bool keeps_value_after(Arena *arena, const Unit *host, Step *start, ExprList values);
