// Reads `!$omp` directives, which the parser leaves as lines of text, and finds their constructs.
#pragma once

#include "frontend/ast/symbol.h"

// A name in a clause's list.
typedef struct OpenMpItem {
    Name clause, name;
    const StatementText *text;
    Span span;
} OpenMpItem;

typedef struct OpenMpDirective {
    const char
        *name; // its leading words joined, without END: "paralleldo"; "" if not a construct's
    OpenMpItem last_word; // of those
    bool is_end;
    int first, last; // its lines, in their list of statements
    int loops;       // that it applies to, if it is for loops
    VEC(OpenMpItem) items;
} OpenMpDirective;

// Returns whether a directive starts at the statement.
bool openmp_read(Context *context, StmtList statements, int index, OpenMpDirective *directive);

bool openmp_is_for_loops(const OpenMpDirective *directive);

// Returns the index of the construct's last statement, or -1 if it is malformed. `end` is the END
// directive, and is all zero if the construct needs none and has none.
int openmp_find_end(Context *context, StmtList statements, const OpenMpDirective *directive,
                    OpenMpDirective *end);

bool openmp_is_threadprivate(Context *context, const Symbol *variable);
