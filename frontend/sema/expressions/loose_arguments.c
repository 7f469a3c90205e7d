#include "frontend/sema/expressions/loose_arguments.h"

#include "frontend/support/extensions.h"

#include <string.h>

// An element that starts an array has more after it than a copy would.
static bool is_value_by_address(const Symbol *dummy, const Expr *actual) {
    bool starts_array = dummy->shape.rank && !actual->rank && actual->kind == EXPR_SUBSCRIPT;
    return !starts_array && !SYMBOL_HAS(dummy, VALUE) && !symbol_is_indirect(dummy) &&
           !expr_is_variable(actual) && !expr_is_pointer_call(actual) &&
           actual->rank != RANK_UNKNOWN;
}

static bool is_of_intrinsic_type(const Expr *actual) {
    return actual->type.category >= TYPE_INTEGER && actual->type.category <= TYPE_CHARACTER;
}

bool is_value_for_output(const Symbol *dummy, const Expr *actual) {
    return (SYMBOL_HAS(dummy, INTENT_OUT) || SYMBOL_HAS(dummy, INTENT_INOUT)) &&
           is_value_by_address(dummy, actual) && is_of_intrinsic_type(actual);
}

bool is_value_for_changed_input(const Symbol *dummy, const Expr *actual) {
    return SYMBOL_HAS(dummy, CHANGED_INPUT) && is_value_by_address(dummy, actual) &&
           (is_of_intrinsic_type(actual) || actual->value);
}

bool is_scalar_for_array(const Symbol *dummy, const Expr *actual) {
    return (dummy->shape.kind == SHAPE_EXPLICIT || dummy->shape.kind == SHAPE_ASSUMED_SIZE) &&
           !actual->rank && actual->kind != EXPR_SUBSCRIPT && !(dummy->ignored & IGNORE_RANK) &&
           actual->type.category >= TYPE_INTEGER && actual->type.category <= TYPE_LOGICAL &&
           type_equal(actual->type, dummy->type) && symbol_element_count(dummy) <= 1;
}

// An INTENT statement becomes a directive of no words, which nothing reads.
void erase_intent(Arena *arena, const Stmt *stmt, const Attribute *intent) {
    StatementText *text = (StatementText *)stmt->text;
    char *bytes = arena_copy(arena, text->text, (size_t)text->length);
    Span span = intent->span;
    if (stmt->declaration.type) {
        while (bytes[span.begin] != ',')
            span.begin--;
    } else {
        span = stmt->span;
        text->kind = TEXT_COMPILER_DIRECTIVE;
    }
    memset(bytes + span.begin, ' ', (size_t)(span.end - span.begin));
    text->text = bytes;
}

static const Attribute *intent_given(const Stmt *stmt, const Symbol *dummy) {
    if (stmt->kind == STMT_DECLARATION)
        VEC_EACH (entity, stmt->declaration.entities)
            VEC_EACH (attribute, stmt->declaration.attributes)
                if (entity->symbol == dummy && attribute->kind == ATTR_INTENT_IN)
                    return attribute;
    return NULL;
}

bool release_input(Checker *checker, const Symbol *dummy, Location at) {
    const Procedure *owner = dummy->owner->procedure;
    if (!owner || !owner->has_body || owner->owns_nest || !owner->on_device ||
        (symbol_is_pure(owner->symbol) && !SYMBOL_HAS(dummy, VALUE)))
        return false;
    VEC_EACH (stmt, owner->unit->statements) {
        const Attribute *intent = intent_given(*stmt, dummy);
        if (!intent)
            continue;
        extension_note(checker->context, EXTENSION_CHANGED_INPUT, at);
        erase_intent(&checker->context->arena, *stmt, intent);
        VEC_EACH (entity, (*stmt)->declaration.entities) {
            entity->symbol->attributes &= ~ATTR_BIT(INTENT_IN);
            entity->symbol->attributes |= ATTR_BIT(CHANGED_INPUT);
        }
        return true;
    }
    return false;
}
