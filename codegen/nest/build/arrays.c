// Prepares array expressions: designators, elemental operations, and the values that only the host
// can compute.
#include "codegen/nest/build/builder.h"
#include "frontend/ast/copy.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/overlap.h"

#include <limits.h>

// ---- Any array ----

Array *new_array(Builder *b, Expr *expr, bool is_flat, ElementMaker *element) {
    Array *array = ARENA_NEW(b->arena, Array);
    *array = (Array){expr, expr->rank, is_flat || expr->rank == 1, .element = element};
    return array;
}

Expr *element_of(Builder *b, const Array *array, Expr *const *index) {
    return array->element(b, array, index);
}

Expr *element_at(Builder *b, const Array *array, Expr *position) {
    Expr *index[MAX_RANK] = {position};
    for (int d = 0; !array->is_flat && d + 1 < array->rank; d++) {
        Expr *extent = array->extents[d];
        index[d + 1] = make_operation(b, index[d], OP_DIVIDE, extent);
        index[d] = make_operation(b, index[d], OP_SUBTRACT, make_product(b, index[d + 1], extent));
    }
    return element_of(b, array, index);
}

Expr *position_in(Builder *b, const Array *array, Expr *const *index) {
    Expr *position = make_integer(b, 0);
    for (int d = array->rank - 1; d >= 0; d--)
        position = make_sum(b, make_product(b, position, array->extents[d]), index[d]);
    return position;
}

Expr *size_of_array(Builder *b, const Array *array) {
    Expr *size = make_integer(b, 1);
    for (int d = 0; d < array->rank; d++)
        size = make_product(b, size, array->extents[d]);
    return let(b, size);
}

LoopControlList loops_over_array(Builder *b, const Array *array, Expr **index) {
    if (array->is_flat && array->rank)
        return loops_over(b, 1, (Expr *[]){size_of_array(b, array)}, index);
    return loops_over(b, array->rank, array->extents, index);
}

static Expr *has_elements(Builder *b, const Array *array) {
    return make_operation(b, size_of_array(b, array), OP_GT, make_integer(b, 0));
}

void conform(Builder *b, Array *array, const Array *operand) {
    Expr *matters = b->may_lack_extents && operand && operand->rank == array->rank &&
                            array->rank > 1 && array->extents[0]
                        ? make_operation(b, has_elements(b, array), OP_OR, has_elements(b, operand))
                        : make_logical(b, true);
    if (operand && operand->rank && operand->rank != array->rank)
        diag_error(b->checker.context, operand->expr->span.location,
                   "%s has rank %d, where an array of rank %d is needed",
                   describe_expr(&b->checker, operand->expr), operand->rank, array->rank);
    for (int d = 0; operand && operand->rank && d < array->rank; d++) {
        Expr *extent = operand->rank == array->rank ? operand->extents[d] : make_integer(b, 0);
        if (array->extents[d] && operand->rank == array->rank)
            require_equal(b, array->extents[d], make_merge(b, extent, array->extents[d], matters),
                          array->expr, operand->expr);
        if (!array->extents[d] || extent->value)
            array->extents[d] = extent;
    }
}

// ---- The shape of a designator ----

static bool is_section(const Expr *expr) {
    if (expr->kind == EXPR_SUBSCRIPT)
        VEC_EACH (subscript, expr->subscript.subscripts)
            if ((*subscript)->kind == EXPR_RANGE || (*subscript)->rank)
                return true;
    return false;
}

static bool has_only_colons(const Expr *section) {
    VEC_EACH (item, section->subscript.subscripts)
        if ((*item)->kind != EXPR_RANGE || (*item)->range.first || (*item)->range.last ||
            (*item)->range.step)
            return false;
    return true;
}

// The part that gives a designator its rank: a section, or a whole array.
static Expr *array_part(Expr *designator) {
    const Expr *outer = NULL;
    for (Expr *part = designator;; outer = part, part = expr_base(part)) {
        const Symbol *whole = expr_whole_symbol(part);
        if (is_section(part) || !expr_base(part) ||
            (whole && whole->shape.rank && !(outer && outer->kind == EXPR_SUBSCRIPT)))
            return part;
    }
}

static Expr *whole_array_of(Expr *part) {
    return part->kind == EXPR_SUBSCRIPT ? part->subscript.base : part;
}

static bool is_contiguous(Expr *part) {
    const Symbol *array = expr_whole_symbol(whole_array_of(part));
    return (part->kind != EXPR_SUBSCRIPT || has_only_colons(part)) && !array->selector &&
           !SYMBOL_HAS(array, PARAMETER) && !whole_array_of(part)->value &&
           !SYMBOL_HAS(array, VOLATILE) &&
           (array->shape.kind == SHAPE_EXPLICIT || SYMBOL_HAS(array, ALLOCATABLE) ||
            SYMBOL_HAS(array, CONTIGUOUS));
}

// The device reads a designator where it is, if it can reach it; one with a vector subscript on the
// device it reads from a copy of the whole array.
static bool is_read_in_place(const Builder *b, const Expr *expr) {
    return expr_root_symbol(expr) && !expr->value &&
           (host_memory(expr) >= MEMORY_MANAGED || is_device_array(expr) ||
            (b && depends_on_index(b, expr)));
}

static void find_managed(Expr **expr, void *found) {
    *(bool *)found |= (*expr)->rank > 0 && host_memory(*expr) == MEMORY_MANAGED;
    if (device_computes(*expr))
        expr_visit_operands(*expr, find_managed, found);
}

static bool is_computed(const Builder *b, Expr *expr) {
    bool has_managed = false;
    find_managed(&expr, &has_managed);
    return !expr->value && device_computes(expr) &&
           (expr->is_generated || has_managed || is_device_array(expr) ||
            (b && (depends_on_index(b, expr) || (b->is_masked && is_elemental_reference(expr)))));
}

static void check_flat(Expr **operand, void *can) {
    *(bool *)can &= can_be_flat(*operand);
}

bool can_be_flat(const Expr *expr) {
    Expr *own = (Expr *)expr;
    if (!expr || expr->rank <= 1)
        return true;
    if (is_read_in_place(NULL, expr))
        return is_contiguous(array_part(own));
    if (expr->value)
        return false;
    if (!is_computed(NULL, own) && !(is_elemental_reference(expr) && device_computes(expr)))
        return true;
    bool can = is_elemental_reference(expr);
    if (can)
        expr_visit_operands(own, check_flat, &can);
    return can || (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->id == INTRINSIC_RESHAPE &&
                   !expr->intrinsic.arguments.items[3]);
}

Expr *lower_bound_of(Builder *b, Expr *array, int d) {
    int64_t bound;
    return symbol_lower_bound(expr_whole_symbol(array), d, &bound)
               ? make_integer(b, bound)
               : let(b, make_inquiry(b, "lbound", array, d));
}

static Expr *make_has_memory(Builder *b, Expr *variable) {
    bool is_pointer = SYMBOL_HAS(expr_whole_symbol(variable), POINTER);
    return make_intrinsic(b, is_pointer ? "associated" : "allocated", variable, NULL, NULL);
}

// An array with no memory has no elements, though gfortran leaves its bounds undefined.
Expr *extent_of_array(Builder *b, Expr *array, int d) {
    const Symbol *symbol = expr_whole_symbol(array);
    if (symbol_extent(symbol, d) != EXTENT_UNKNOWN)
        return make_integer(b, symbol_extent(symbol, d));
    if (symbol->shape.kind == SHAPE_ASSUMED_SIZE && d + 1 == symbol->shape.rank) {
        diag_error(b->checker.context, array->span.location,
                   "'%s' has assumed size, so it needs subscripts here", symbol->name);
        return make_integer(b, 1);
    }
    VEC_EACH (action, b->known)
        if ((*action)->extents.count && expr_same((*action)->target, array))
            return (*action)->extents.items[d];
    Expr *extent = make_inquiry(b, "size", array, d);
    if (symbol_is_indirect(symbol) && !symbol->selector && !array->is_generated)
        extent = make_merge(b, extent, make_integer(b, 0), make_has_memory(b, array));
    return let(b, extent);
}

// ---- The elements of a designator ----

// One subscript of the array: `first`, plus `step` times an index; or else an element of `vector`.
typedef struct Subscript {
    Expr *first, *step;
    Array *vector;
} Subscript;

typedef struct Selection {
    Expr *array;
    Subscript subscripts[MAX_RANK];
    Expr *outer, *hole; // what is selected from each element, with `hole` in the element's place
} Selection;

static Expr *filled(Builder *b, const Expr *outer, const Expr *hole, Expr *element) {
    if (outer == hole)
        return element;
    Expr *own = expr_on_base(b->arena, outer, filled(b, expr_base(outer), hole, element));
    own->rank = 0;
    own->extents = NULL;
    if (own->kind == EXPR_COMPONENT)
        take_shape_of_symbol(&b->checker, own, own->component.symbol);
    return own;
}

static Expr *select_element(Builder *b, const Array *array, Expr *const *index) {
    const Selection *selection = array->state;
    Expr *subscripts[MAX_RANK];
    for (int d = 0; d < selection->array->rank; d++) {
        const Subscript *subscript = &selection->subscripts[d];
        subscripts[d] = subscript->vector ? element_of(b, subscript->vector, index++)
                        : subscript->step ? make_sum(b, make_product(b, *index++, subscript->step),
                                                     subscript->first)
                                          : subscript->first;
    }
    return filled(b, selection->outer, selection->hole,
                  make_element(b, selection->array, subscripts));
}

// Returns the same range as the host can name it.
static Expr *prepare_range(Builder *b, Expr *array, int d, const Expr *range, Subscript *subscript,
                           Expr **extent) {
    Expr *first = range->range.first, *last = range->range.last, *step = range->range.step;
    subscript->first = first ? host_integer(b, first) : lower_bound_of(b, array, d);
    last = last
               ? host_integer(b, last)
               : make_offset(
                     b, make_sum(b, lower_bound_of(b, array, d), extent_of_array(b, array, d)), -1);
    subscript->step = step ? host_integer(b, step) : make_integer(b, 1);
    refuse_if(b, make_operation(b, subscript->step, OP_EQ, make_integer(b, 0)),
              "the stride of a section is zero");
    if (first || range->range.last || step) {
        Expr *span =
            make_sum(b, make_operation(b, last, OP_SUBTRACT, subscript->first), subscript->step);
        *extent =
            let(b, make_intrinsic(b, "max", make_operation(b, span, OP_DIVIDE, subscript->step),
                                  make_integer(b, 0), NULL));
    } else {
        *extent = extent_of_array(b, array, d);
    }
    Expr *own = copy_node(b->arena, range);
    own->is_generated = true;
    own->range.first = subscript->first;
    own->range.last = last;
    own->range.step = step ? subscript->step : NULL;
    return own;
}

// A statement that stores through a vector subscript must not change it meanwhile.
static Array *prepare_vector(Builder *b, Expr *vector, int rank) {
    VEC_EACH (target, b->targets)
        if (!b->indices.entries.count && reads_target(b, vector, *target))
            return prepare(b, materialize(b, vector), true);
    return (rank == 1 ? prepare : prepare_out_of_step)(b, vector, true);
}

static void prepare_subscripts(Builder *b, Array *array, Selection *selection, const Expr *part) {
    Expr colon = {.kind = EXPR_RANGE}, *named[MAX_RANK];
    bool can_be_named = part->kind == EXPR_SUBSCRIPT;
    for (int d = 0, axis = 0; d < selection->array->rank; d++) {
        Expr *written = part->kind == EXPR_SUBSCRIPT ? part->subscript.subscripts.items[d] : &colon;
        Subscript *subscript = &selection->subscripts[d];
        if (written->kind == EXPR_RANGE) {
            named[d] =
                prepare_range(b, selection->array, d, written, subscript, &array->extents[axis++]);
        } else if (written->rank) {
            subscript->vector = prepare_vector(b, written, array->rank);
            array->extents[axis++] = subscript->vector->extents[0];
            can_be_named = false;
        } else {
            named[d] = subscript->first = host_integer(b, written);
        }
    }
    array->data = can_be_named ? make_element(b, selection->array, named) : selection->array;
}

// A name for all the elements of a contiguous array in order, which a kernel takes by address.
static Expr *flat_view(Builder *b, Expr *array) {
    VEC_EACH (action, b->known)
        if ((*action)->kind == ACTION_LOCATE && expr_same((*action)->value, array))
            return (*action)->target;
    Expr *view = make_variable(b, "", array->type, 1, host_memory(array));
    Symbol *symbol = view->symbol;
    symbol->name = expr_whole_symbol(array)->name;
    symbol->attributes = 0;
    symbol->shape.kind = SHAPE_ASSUMED_SIZE;
    symbol->shape.bounds[0].lower = make_integer(b, 0);
    symbol->stands_for = array;
    view->span = array->span;
    VEC_PUSH(
        b->arena, &b->known,
        add_action(b, (Action){ACTION_LOCATE, .symbol = symbol, .target = view, .value = array}));
    return view;
}

// The selections that follow the array part, as a kernel can evaluate them.
static Expr *localize_outer(Builder *b, Expr *designator, Expr *part) {
    if (designator == part)
        return part;
    Expr *own = expr_on_base(b->arena, copy_node(b->arena, designator),
                             localize_outer(b, expr_base(designator), part));
    if (own->kind == EXPR_SUBSCRIPT)
        VEC_EACH (subscript, own->subscript.subscripts)
            *subscript = localize(b, *subscript);
    if (own->kind == EXPR_SUBSTRING) {
        own->substring.first = localize(b, own->substring.first);
        own->substring.last = localize(b, own->substring.last);
    }
    return own;
}

static Array *prepare_designator(Builder *b, Expr *expr, bool is_flat) {
    Array *array = new_array(b, expr, is_flat, select_element);
    Selection *selection = array->state = ARENA_NEW(b->arena, Selection);
    Expr *part = selection->hole = array_part(expr), *whole = whole_array_of(part);
    bool is_out_of_reach = expr_is_variable(whole) && host_memory(whole) < MEMORY_MANAGED;
    selection->array = is_out_of_reach ? hold(b, whole) : locate(b, whole);
    selection->outer = localize_outer(b, expr, part);
    if (array->is_flat && is_contiguous(part) && !depends_on_index(b, whole)) {
        for (int d = 0; d < array->rank; d++)
            array->extents[d] = extent_of_array(b, selection->array, d);
        array->data = selection->array;
        selection->array = flat_view(b, selection->array);
        selection->subscripts[0] = (Subscript){make_integer(b, 0), make_integer(b, 1), NULL};
    } else {
        prepare_subscripts(b, array, selection, part);
    }
    VEC_EACH (target, b->targets)
        if (!is_out_of_reach && store_may_change(*target, expr, b->is_elementwise))
            VEC_PUSH(
                b->arena, &b->reads,
                (Read){array->data, b->is_elementwise && expr == part && host_is_direct(expr)});
    return array;
}

// A named constant with bounds from 1.
static Expr *constant_array(Builder *b, Expr *value) {
    Expr *array = make_variable(b, "c", value->type, value->rank, MEMORY_HOST);
    Symbol *symbol = array->symbol;
    symbol->attributes = ATTR_BIT(PARAMETER);
    symbol->initializer = value;
    symbol->shape.kind = SHAPE_EXPLICIT;
    for (int d = 0; d < value->rank; d++)
        symbol->shape.bounds[d].upper = make_integer(b, value->value->extents[d]);
    return variable_expr(&b->checker, symbol, value->span);
}

// ---- Other expressions ----

static Expr *give_scalar(Builder *b, const Array *array, Expr *const *index) {
    (void)b;
    (void)index;
    return array->data;
}

Array *new_scalar(Builder *b, Expr *expr, Expr *value, bool is_flat) {
    Array *scalar = new_array(b, expr, is_flat, give_scalar);
    scalar->data = value;
    return scalar;
}

typedef struct Operands {
    Builder *b;
    const Array *array;
    Expr *const *index;
    VEC(Array *) prepared;
    int next;
} Operands;

static void take_element(Expr **operand, void *state) {
    Operands *operands = state;
    *operand =
        element_of(operands->b, operands->array->operands[operands->next++], operands->index);
}

// An element of an absent array is absent too, so the call has a form for each case. `present` has
// a condition for each actual argument that may be absent.
static Expr *with_absences(Builder *b, Expr *call, Expr *const *present, int first) {
    for (int i = first; i < call->call.actuals.count; i++) {
        if (!present[i])
            continue;
        Expr *without = copy_node(b->arena, call);
        without->call.actuals.items[i] = NULL;
        return make_choice(b, with_absences(b, call, present, i + 1),
                           with_absences(b, without, present, i + 1), present[i]);
    }
    return call;
}

// What an elemental intrinsic can be given in place of an absent argument.
static Expr *stand_in(Builder *b, const Expr *call, Type type) {
    Expr *first = call->intrinsic.arguments.items[0];
    switch (call->intrinsic.which->id) {
    case INTRINSIC_MAX:
    case INTRINSIC_MIN: return make_conversion(b, first, type);
    case INTRINSIC_ISHFTC:
        return make_conversion(b, make_integer(b, CHAR_BIT * type_size(first->type)), type);
    default: return make_zero(b, type);
    }
}

static Expr *apply_to_elements(Builder *b, const Array *array, Expr *const *index) {
    Expr *own = copy_node(b->arena, array->expr);
    own->rank = 0;
    own->extents = NULL;
    if (own->kind == EXPR_CALL)
        own->call.object = NULL; // it is among the actuals, or only gave the binding
    expr_visit_operands(own, take_element, &(Operands){b, array, .index = index});
    for (int i = 0; own->kind == EXPR_CALL && i < own->call.actuals.count; i++) {
        Expr **actual = &own->call.actuals.items[i];
        if (*actual &&
            type_differs_in_kind_alone((*actual)->type, host_dummy_of(&own->call, i)->type))
            *actual = make_conversion(b, *actual, host_dummy_of(&own->call, i)->type);
    }
    Expr *const *present = array->state;
    for (int i = 0; own->kind == EXPR_INTRINSIC && i < own->intrinsic.arguments.count; i++) {
        Expr **argument = &own->intrinsic.arguments.items[i];
        if (present[i])
            *argument = make_choice(b, *argument, stand_in(b, own, (*argument)->type), present[i]);
    }
    return own->kind == EXPR_CALL ? with_absences(b, own, present, 0) : own;
}

// Of a function or an intrinsic; an operation has none.
static ExprList arguments_of(const Expr *expr) {
    return expr->kind == EXPR_CALL        ? expr->call.actuals
           : expr->kind == EXPR_INTRINSIC ? expr->intrinsic.arguments
                                          : (ExprList){0};
}

// NULL if the actual argument is certainly present (F2018 15.5.2.12).
static Expr *prepare_presence(Builder *b, const Expr *call, int index) {
    Expr *actual = arguments_of(call).items[index];
    const Symbol *whole = actual ? expr_whole_symbol(actual) : NULL;
    if (!whole || !(call->kind == EXPR_CALL
                        ? SYMBOL_HAS(host_dummy_of(&call->call, index), OPTIONAL)
                        : intrinsic_element_is_optional(call->intrinsic.which->id, index) &&
                              expr_is_optional_dummy(actual)))
        return NULL;
    bool is_held = actual->rank && host_memory(actual) < MEMORY_MANAGED;
    if (SYMBOL_HAS(whole, OPTIONAL)) {
        if (is_held || symbol_is_indirect(whole))
            diag_unsupported(b->checker.context, actual->span.location,
                             "handing on %s, which may be absent, to a function on the device",
                             describe_expr(&b->checker, actual));
        return let(b, make_intrinsic(b, "present", actual, NULL, NULL));
    }
    return symbol_is_indirect(whole) && !whole->selector && !is_held
               ? let(b, make_has_memory(b, actual))
               : NULL;
}

static Expr *presence_of(const Array *array, const Expr *operand) {
    ExprList arguments = arguments_of(array->expr);
    for (int i = 0; i < arguments.count; i++)
        if (arguments.items[i] == operand)
            return ((Expr **)array->state)[i];
    return NULL;
}

static void conform_if_present(Builder *b, Array *array, const Array *operand, Expr *present) {
    Array shape = *operand;
    for (int d = 0; operand->rank == array->rank && array->extents[0] && d < array->rank; d++)
        shape.extents[d] = make_merge(b, operand->extents[d], array->extents[d], present);
    conform(b, array, &shape);
}

// The host must not read a scalar that may be absent.
static void prepare_operand(Expr **operand, void *state) {
    Operands *operands = state;
    Builder *b = operands->b;
    bool may_be_absent = !(*operand)->rank && presence_of(operands->array, *operand);
    VEC_PUSH(b->arena, &operands->prepared,
             may_be_absent ? new_scalar(b, *operand, locate(b, *operand), operands->array->is_flat)
                           : prepare(b, *operand, operands->array->is_flat));
}

static Array *prepare_elemental(Builder *b, Expr *expr, bool is_flat) {
    Array *array = new_array(b, expr, is_flat, apply_to_elements);
    Operands operands = {b, .array = array};
    Expr *own = copy_node(b->arena, expr);
    Expr **present = array->state = ARENA_ARRAY(b->arena, Expr *, arguments_of(expr).count);
    for (int i = 0; i < arguments_of(expr).count; i++)
        present[i] = prepare_presence(b, expr, i);
    if (expr->kind == EXPR_CALL) {
        own->call.object = NULL;
        VEC_EACH (target, b->targets)
            b->callee_reads_target |= callee_may_read(b, expr, *target);
    }
    expr_visit_operands(own, prepare_operand, &operands);
    array->operands = operands.prepared.items;
    array->operand_count = operands.prepared.count;
    VEC_EACH (operand, operands.prepared)
        if (!presence_of(array, (*operand)->expr))
            conform(b, array, *operand);
    VEC_EACH (operand, operands.prepared)
        if (presence_of(array, (*operand)->expr))
            conform_if_present(b, array, *operand, presence_of(array, (*operand)->expr));
    return array;
}

Array *prepare(Builder *b, Expr *expr, bool is_flat) {
    if (!expr)
        return NULL;
    if (!expr->rank)
        return new_scalar(b, expr, localize(b, expr), is_flat);
    if (is_read_in_place(b, expr))
        return prepare_designator(b, expr, is_flat);
    if (has_own_nests(expr))
        return prepare_designator(b, materialize(b, expr), is_flat);
    if (!is_computed(b, expr))
        return prepare_designator(b, expr->value ? constant_array(b, expr) : hold(b, expr),
                                  is_flat);
    if (expr->kind == EXPR_ARRAY)
        return prepare_constructor(b, expr);
    return (is_elemental_reference(expr) ? prepare_elemental : prepare_transformation)(b, expr,
                                                                                       is_flat);
}

Array *prepare_out_of_step(Builder *b, Expr *expr, bool is_flat) {
    bool was_elementwise = b->is_elementwise;
    b->is_elementwise = false;
    Array *array = prepare(b, expr, is_flat);
    b->is_elementwise = was_elementwise;
    return array;
}
