// Array constructors that hold device arrays. An element chooses its item by its position, so the
// items are not copied:
//
//     [a(1:n), x, b]        i < n ? a(i + 1) : i < n + 1 ? x : b(i - (n + 1) + 1)
#include "codegen/nest/build/builder.h"
#include "frontend/ast/copy.h"

static Expr *constructed_element(Builder *b, const Array *array, Expr *const *index) {
    Expr *const *starts = array->state, *element = NULL;
    for (int i = array->expr->array.items.count - 1; i >= 0; i--) {
        Expr *own =
            element_at(b, array->operands[i], make_operation(b, index[0], OP_SUBTRACT, starts[i]));
        element = element ? make_choice(b, own, element,
                                        make_operation(b, index[0], OP_LT, starts[i + 1]))
                          : own;
    }
    return element;
}

// The host runs an implied DO, as if it were a constructor of its own.
static Expr *hold_implied_do(Builder *b, const Expr *loop, Type type) {
    Expr *own = copy_node(b->arena, loop);
    own->type = type;
    own->rank = 1;
    return hold(b, own);
}

Array *prepare_constructor(Builder *b, Expr *constructor) {
    ExprList items = constructor->array.items;
    Array *array = new_array(b, constructor, true, constructed_element);
    Expr **starts = array->state = ARENA_ARRAY(b->arena, Expr *, items.count + 1);
    array->operands = ARENA_ARRAY(b->arena, Array *, items.count);
    starts[0] = make_integer(b, 0);
    for (int i = 0; i < items.count; i++) {
        Expr *item = items.items[i];
        if (item->kind == EXPR_IMPLIED_DO)
            item = hold_implied_do(b, item, constructor->type);
        array->operands[i] = prepare_out_of_step(b, item, can_be_flat(item));
        starts[i + 1] = let(b, make_sum(b, starts[i], size_of_array(b, array->operands[i])));
    }
    array->extents[0] = starts[items.count];
    return array;
}
