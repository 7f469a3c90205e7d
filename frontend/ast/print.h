// Checked trees as text that reads like Fortran. It shows what the checker has decided:
// conversions, folded constants, and the specific procedure that a call names.
#pragma once

#include "frontend/ast/symbol.h"
#include "frontend/support/buffer.h"

typedef struct Printer {
    Context *context;
    Buffer *text; // that lines are added to
    int depth;    // of their indentation
    // If it is set, it is asked first for each expression's text, and may answer NULL.
    const char *(*text_of)(const Expr *expr, void *state);
    void *state;
} Printer;

// These return text, and add none.
const char *print_expr(const Printer *printer, const Expr *expr); // "" for NULL
const char *print_expressions(const Printer *printer, ExprList list);
const char *print_loop_control(const Printer *printer, const LoopControl *control);

void print_line(Printer *printer, const char *format, ...) PRINTF_LIKE(2);
void print_statements(Printer *printer, StmtList statements); // the executable ones
void print_unit(Printer *printer, const Unit *unit);
