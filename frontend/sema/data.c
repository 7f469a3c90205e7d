// DATA statements. Data that reaches the device needs its initial value from us; for the rest it is
// enough to know that the variable is saved.
#include "frontend/ast/constant.h"
#include "frontend/sema/parts.h"

// The values of one DATA set, taken one at a time.
typedef struct Values {
    ExprList written;
    int next;
    Expr *current;
    int64_t repeats;
} Values;

static Expr *next_value(Checker *checker, Values *values) {
    while (values->repeats <= 0) {
        if (values->next == values->written.count)
            return NULL;
        const Expr *item = values->written.items[values->next++];
        values->repeats = 1;
        if (item->kind == EXPR_OPERATION && item->operation.op == OP_MULTIPLY) {
            if (!expr_integer_value(check_expr(checker, item->operation.left), &values->repeats))
                return NULL;
            item = item->operation.right;
        }
        values->current = check_expr(checker, item);
    }
    values->repeats--;
    return values->current;
}

static bool needs_value(const Symbol *symbol) {
    return symbol->memory != MEMORY_HOST;
}

static bool initialize_whole(Checker *checker, Symbol *symbol, Values *values) {
    int64_t count = symbol_element_count(symbol);
    Constant *all = constant_new(checker->context, symbol->type, 1, &count);
    if (!all || !type_is_known(symbol->type))
        return false;
    for (int64_t i = 0; i < count; i++) {
        Expr *value = next_value(checker, values);
        value = value ? check_assignable(checker, value, symbol->type, "the variable") : NULL;
        if (!value || !value->value || value->rank)
            return false;
        all->elements[i] = value->value->elements[0];
    }
    if (!needs_value(symbol))
        return true;
    if (!symbol->shape.rank)
        all->rank = 0;
    Expr *expr = expr_new(checker->context, EXPR_CONSTANT, (Span){.location = symbol->location});
    expr->type = symbol->type;
    expr->rank = all->rank;
    expr->extents = all->extents;
    expr->value = all;
    symbol->initializer = check_initializer(checker, symbol, expr);
    return true;
}

static void report(Checker *checker, const Symbol *symbol, Location at) {
    diag_unsupported(checker->context, at, "this DATA initialisation of %s variable '%s'",
                     memory_text(symbol->memory), symbol->name);
    diag_note(checker->context, NOWHERE,
              "give one constant for each element of the whole variable, or give the value in its "
              "declaration");
    constant_note_limits(checker->context);
}

static void mark_objects(Checker *checker, const Expr *object, SymbolList *found) {
    if (object->kind == EXPR_IMPLIED_DO) {
        VEC_EACH (item, object->implied_do.items)
            mark_objects(checker, *item, found);
        return;
    }
    while (object->kind == EXPR_APPLY || object->kind == EXPR_MEMBER)
        object = object->kind == EXPR_APPLY ? object->apply.base : object->member.base;
    if (object->kind != EXPR_NAME)
        return;
    Symbol *symbol = declare_local(checker, (NameRef){object->name, object->span});
    symbol->in_data_statement = true;
    complete_symbol(checker, symbol);
    VEC_PUSH(ARENA_OF(checker), found, symbol);
}

void check_data_statement(Checker *checker, const Stmt *stmt) {
    VEC_EACH (set, stmt->data) {
        SymbolList symbols = {0};
        VEC_EACH (object, set->objects)
            mark_objects(checker, *object, &symbols);
        const Symbol *needy = NULL;
        VEC_EACH (symbol, symbols)
            needy = needs_value(*symbol) ? *symbol : needy;
        Values values = {.written = set->values};
        for (int i = 0; needy && i < set->objects.count; i++) {
            const Expr *object = set->objects.items[i];
            if (object->kind != EXPR_NAME ||
                !initialize_whole(checker, symbols.items[i], &values)) {
                report(checker, needy, object->span.location);
                break;
            }
        }
    }
}

void check_old_style_values(Checker *checker, Symbol *symbol, ExprList values) {
    symbol->in_data_statement = true;
    complete_symbol(checker, symbol);
    if (needs_value(symbol) && !initialize_whole(checker, symbol, &(Values){.written = values}))
        report(checker, symbol, symbol->location);
}
