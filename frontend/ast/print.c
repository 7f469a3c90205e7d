#include "frontend/ast/print.h"

#include "frontend/ast/intrinsics/intrinsics.h"

#include <inttypes.h>

#define FORMAT(printer, ...) arena_format(&(printer)->context->arena, __VA_ARGS__)

// ---- Expressions ----

static const char *constant_text(const Printer *printer, const Constant *value) {
    if (value->rank)
        return FORMAT(printer, "[%" PRId64 " constants]", value->count);
    Scalar scalar = value->elements[0];
    int kind = value->type.kind;
    const char *suffix = kind == 4 ? "" : FORMAT(printer, "_%d", kind);
    int digits = kind == 4 ? 9 : 17;
    switch (value->type.category) {
    case TYPE_INTEGER:
    case TYPE_BOZ: return FORMAT(printer, "%" PRId64 "%s", scalar.integer, suffix);
    case TYPE_REAL:
        return FORMAT(printer, "%.*Lg%s", digits, scalar.number.re, FORMAT(printer, "_r%d", kind));
    case TYPE_COMPLEX:
        return FORMAT(printer, "(%.*Lg, %.*Lg)_r%d", digits, scalar.number.re, digits,
                      scalar.number.im, kind);
    case TYPE_LOGICAL: return scalar.logical ? ".true." : ".false.";
    case TYPE_CHARACTER:
        return FORMAT(printer, "'%.*s'", (int)value->type.length, scalar.characters);
    default: return FORMAT(printer, "%s(constants)", type_text(printer->context, value->type));
    }
}

// Higher binds more tightly.
static int precedence_of(const Expr *expr) {
    static const int precedences[] = {[OP_EQV] = 1,    [OP_NEQV] = 1,         [OP_OR] = 2,
                                      [OP_AND] = 3,    [OP_NOT] = 4,          [OP_EQ] = 5,
                                      [OP_NE] = 5,     [OP_LT] = 5,           [OP_LE] = 5,
                                      [OP_GT] = 5,     [OP_GE] = 5,           [OP_CONCAT] = 6,
                                      [OP_ADD] = 7,    [OP_SUBTRACT] = 7,     [OP_PLUS] = 7,
                                      [OP_NEGATE] = 7, [OP_MULTIPLY] = 8,     [OP_DIVIDE] = 8,
                                      [OP_POWER] = 9,  [OP_PARENTHESES] = 10, [OP_DEFINED] = 0};
    int64_t value;
    if (expr_integer_value(expr, &value) && value < 0)
        return precedences[OP_NEGATE];
    return precedences[expr->kind == EXPR_OPERATION && !expr->value ? expr->operation.op
                                                                    : OP_PARENTHESES];
}

static const char *operand_text(const Printer *printer, const Expr *operand, int least) {
    return FORMAT(printer, precedence_of(operand) < least ? "(%s)" : "%s",
                  print_expr(printer, operand));
}

static const char *operation_text(const Printer *printer, const Expr *expr) {
    Operator op = expr->operation.op;
    const Expr *left = expr->operation.left, *right = expr->operation.right;
    int own = precedence_of(expr);
    if (op == OP_PARENTHESES)
        return FORMAT(printer, "(%s)", print_expr(printer, left));
    if (!right)
        return FORMAT(printer, "%s%s", operator_text(op), operand_text(printer, left, own + 1));
    return FORMAT(printer, op >= OP_MULTIPLY && op <= OP_POWER ? "%s%s%s" : "%s %s %s",
                  operand_text(printer, left, own + (op == OP_POWER)), operator_text(op),
                  operand_text(printer, right, own + 1));
}

static const char *applied(const Printer *printer, const char *name, ExprList arguments) {
    return FORMAT(printer, "%s(%s)", name, print_expressions(printer, arguments));
}

static const char *range_text(const Printer *printer, const Expr *first, const Expr *last,
                              const Expr *step) {
    return FORMAT(printer, "%s:%s%s%s", print_expr(printer, first), print_expr(printer, last),
                  step ? ":" : "", print_expr(printer, step));
}

static const char *selection_text(const Printer *printer, const Expr *expr) {
    const char *base = print_expr(printer, expr_base(expr));
    if (expr->kind == EXPR_SUBSCRIPT)
        return applied(printer, base, expr->subscript.subscripts);
    if (expr->kind == EXPR_SUBSTRING)
        return FORMAT(printer, "%s(%s)", base,
                      range_text(printer, expr->substring.first, expr->substring.last, NULL));
    return FORMAT(printer, "%s%%%s", base,
                  expr->kind == EXPR_COMPONENT   ? expr->component.symbol->name
                  : expr->complex_part.imaginary ? "im"
                                                 : "re");
}

const char *print_expr(const Printer *printer, const Expr *expr) {
    if (!expr)
        return "";
    const char *given = printer->text_of ? printer->text_of(expr, printer->state) : NULL;
    if (given)
        return given;
    if (expr->value && !(expr->rank && expr->kind == EXPR_VARIABLE))
        return constant_text(printer, expr->value);
    if (expr_base(expr))
        return selection_text(printer, expr);
    switch (expr->kind) {
    case EXPR_VARIABLE:
    case EXPR_PROCEDURE: return expr->symbol->name;
    case EXPR_OPERATION: return operation_text(printer, expr);
    case EXPR_CONVERT:
        return FORMAT(printer, "to_%s(%s)", type_text(printer->context, expr->type),
                      print_expr(printer, expr->operation.left));
    case EXPR_RANGE:
        return range_text(printer, expr->range.first, expr->range.last, expr->range.step);
    case EXPR_ARRAY: return FORMAT(printer, "[%s]", print_expressions(printer, expr->array.items));
    case EXPR_IMPLIED_DO:
        return FORMAT(printer, "(%s, %s)", print_expressions(printer, expr->implied_do.items),
                      print_loop_control(
                          printer, &(LoopControl){expr->implied_do.variable, expr->implied_do.first,
                                                  expr->implied_do.last, expr->implied_do.step}));
    case EXPR_CALL:
        return applied(printer, expr->call.procedure ? expr->call.procedure->name : "?",
                       expr->call.actuals);
    case EXPR_INTRINSIC:
        return applied(printer, expr->intrinsic.which->name, expr->intrinsic.arguments);
    case EXPR_STRUCTURE: return applied(printer, expr->type.derived->name, expr->operands);
    case EXPR_OPAQUE: return applied(printer, "?", expr->operands);
    case EXPR_STAR: return "*";
    default: return "?";
    }
}

// An item that is absent leaves a gap, unless all that follow it are.
const char *print_expressions(const Printer *printer, ExprList list) {
    Buffer text = {.arena = &printer->context->arena};
    while (list.count && !VEC_LAST(list))
        list.count--;
    for (int i = 0; i < list.count; i++)
        buffer_format(&text, "%s%s", i ? ", " : "", print_expr(printer, list.items[i]));
    return buffer_text(&text);
}

const char *print_loop_control(const Printer *printer, const LoopControl *control) {
    return FORMAT(printer, "%s = %s, %s%s%s", print_expr(printer, control->variable),
                  print_expr(printer, control->first), print_expr(printer, control->last),
                  control->step ? ", " : "", print_expr(printer, control->step));
}

// ---- Statements ----

void print_line(Printer *printer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_format(printer->text, "%*s%s\n", 2 * printer->depth, "",
                  arena_vformat(printer->text->arena, format, arguments));
    va_end(arguments);
}

static void print_body(Printer *printer, StmtList body) {
    printer->depth++;
    print_statements(printer, body);
    printer->depth--;
}

static void print_arms(Printer *printer, const char *keyword, ArmList arms) {
    VEC_EACH (arm, arms) {
        if (arm->condition)
            print_line(printer, "%s%s (%s)", arm == arms.items ? "" : "else ", keyword,
                       print_expr(printer, arm->condition));
        else
            print_line(printer, "else");
        print_body(printer, arm->body);
    }
}

static void print_loop(Printer *printer, const Stmt *stmt) {
    Buffer heading = {.arena = printer->text->arena};
    buffer_add_text(&heading, stmt->kind == STMT_DO       ? "do"
                              : stmt->kind == STMT_FORALL ? "forall"
                                                          : "do concurrent");
    VEC_EACH (control, stmt->loop.controls)
        buffer_format(&heading, "%s %s", control == stmt->loop.controls.items ? "" : ";",
                      print_loop_control(printer, control));
    if (stmt->loop.condition)
        buffer_format(&heading, " %s (%s)", stmt->kind == STMT_DO ? "while" : "where",
                      print_expr(printer, stmt->loop.condition));
    print_line(printer, "%s", buffer_text(&heading));
    print_body(printer, stmt->loop.body);
}

static void print_select(Printer *printer, const Stmt *stmt) {
    print_line(printer, "select (%s)", print_expr(printer, stmt->select.selector));
    VEC_EACH (arm, stmt->select.arms) {
        print_line(printer, "case (%s)", print_expressions(printer, arm->values));
        print_body(printer, arm->body);
    }
}

static void print_as_written(Printer *printer, const Stmt *stmt) {
    print_line(printer, "%.*s", stmt->span.end - stmt->span.begin,
               stmt->text->text + stmt->span.begin);
}

static void print_child(Stmt *stmt, void *printer) {
    print_body(printer, (StmtList){&stmt, 1, 1});
}

static void print_statement(Printer *printer, Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_ASSIGNMENT:
        if (stmt->assignment.defined)
            print_line(printer, "call %s", print_expr(printer, stmt->assignment.defined));
        else
            print_line(printer, "%s = %s", print_expr(printer, stmt->assignment.target),
                       print_expr(printer, stmt->assignment.value));
        break;
    case STMT_CALL:
        print_line(printer, "%s %s", stmt->call.chevrons ? "launch" : "call",
                   print_expr(printer, stmt->call.expr));
        break;
    case STMT_IF: print_arms(printer, "if", stmt->arms); break;
    case STMT_WHERE: print_arms(printer, "where", stmt->arms); break;
    case STMT_DO:
    case STMT_DO_CONCURRENT:
    case STMT_FORALL: print_loop(printer, stmt); break;
    case STMT_SELECT_CASE:
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK: print_select(printer, stmt); break;
    case STMT_CONTINUE: break;
    case STMT_BLOCK:
        print_line(printer, "block");
        print_body(printer, stmt->block.body);
        break;
    default: print_as_written(printer, stmt); stmt_visit_children(stmt, print_child, printer);
    }
}

void print_statements(Printer *printer, StmtList statements) {
    VEC_EACH (stmt, statements) {
        if ((*stmt)->label && stmt_is_executable(*stmt))
            print_line(printer, "%d:", (*stmt)->label);
        if (stmt_is_executable(*stmt))
            print_statement(printer, *stmt);
    }
}

void print_unit(Printer *printer, const Unit *unit) {
    print_line(printer, "unit %s", unit->name.name ?: "main");
    printer->depth++;
    VEC_EACH (item, unit->scope->declared) {
        const Symbol *symbol = *item;
        if (symbol->kind == SYMBOL_VARIABLE && !SYMBOL_HAS(symbol, PARAMETER))
            print_line(printer, "variable %s: %s, rank %d, %s", symbol->name,
                       type_text(printer->context, symbol->type), symbol->shape.rank,
                       memory_text(symbol->memory));
    }
    print_statements(printer, unit->statements);
    VEC_EACH (inner, unit->contained)
        print_unit(printer, *inner);
    printer->depth--;
}
