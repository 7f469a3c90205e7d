// Statements that combine a variable with something else, as those of a reduction do.
#pragma once

#include "frontend/ast/symbol.h"

typedef enum Combiner {
    COMBINE_NONE,
    COMBINE_ADD,
    COMBINE_MULTIPLY,
    COMBINE_MAX,
    COMBINE_MIN,
    COMBINE_IAND,
    COMBINE_IOR,
    COMBINE_IEOR,
    COMBINE_AND,
    COMBINE_OR,
    COMBINE_EQV,
    COMBINE_NEQV,
} Combiner;

typedef struct Update {
    Combiner combiner;   // COMBINE_NONE if the statement is no update
    const Expr *target;  // where it assigns the variable
    const Expr *operand; // where it reads it; NULL in `found = .true.`
} Update;

// `s = s op x`, `s = max(s, x)`, `if (x > s) s = x`, or the assignment of a logical constant.
// The variable may be an array.
Update update_in(const Stmt *stmt);

const char *combiner_text(Combiner combiner); // "+", "max", ".and."
Combiner combiner_spelled(const char *text);  // COMBINE_NONE if none is
bool combiner_suits(Combiner combiner, Type type);
