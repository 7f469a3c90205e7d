// Adds to a region what the host does for an array statement, and the nests that it launches.
#include "codegen/nest/build/builder.h"
#include "frontend/ast/copy.h"
#include "frontend/sema/kernel_loops.h"
#include "frontend/sema/rules/host_rules.h"

#include <string.h>

Action *add_action(Builder *b, Action action) {
    Action *own = ARENA_NEW(b->arena, Action);
    *own = action;
    own->text = b->text;
    own->location = b->span.location;
    VEC_PUSH(b->arena, b->actions, own);
    return own;
}

Branch enter_branch(Builder *b, ActionList *actions) {
    Branch branch = {b->actions, b->known};
    b->actions = actions;
    b->known.capacity = b->known.count; // so that two branches do not share what they add
    return branch;
}

void leave_branch(Builder *b, Branch branch) {
    b->actions = branch.actions;
    b->known = branch.known;
}

// ---- Values ----

static bool is_plain_host_scalar(const Expr *expr) {
    return expr->kind == EXPR_VARIABLE && expr->symbol->memory == MEMORY_HOST &&
           !SYMBOL_HAS(expr->symbol, VOLATILE);
}

Expr *new_host_variable(Builder *b, const char *prefix, Type type) {
    Expr *variable = make_variable(b, prefix, type, 0, MEMORY_HOST);
    add_action(b, (Action){ACTION_LET, .symbol = variable->symbol});
    return variable;
}

// A conversion has no text of its own, so it is made again from the variable.
Expr *let(Builder *b, Expr *value) {
    if (value->is_generated && (value->kind == EXPR_VARIABLE || depends_on_index(b, value)))
        return value;
    if (value->value) {
        Expr *constant = copy_node(b->arena, value);
        constant->is_generated = true; // so that it can stand in any statement's text
        return constant;
    }
    if (value->kind == EXPR_CONVERT && !value->is_generated)
        return make_conversion(b, let(b, value->operation.left), value->type);
    bool can_share = value->is_generated || is_plain_host_scalar(value);
    VEC_EACH (other, b->known)
        if (can_share && (*other)->kind == ACTION_LET && expr_same((*other)->value, value))
            return (*other)->target;
    if (!value->is_generated)
        host_rules_check_operand(&b->checker, b->stmt, value);
    Expr *variable =
        make_variable(b, value->is_generated ? "n" : "v", value->type, value->rank, MEMORY_HOST);
    VEC_PUSH(b->arena, &b->known,
             add_action(b, (Action){ACTION_LET, .symbol = variable->symbol, .target = variable,
                                    .value = value}));
    return variable;
}

Expr *let_if_present(Builder *b, Expr *dummy, Expr *otherwise) {
    Expr *variable = make_variable(b, "v", otherwise->type, 0, MEMORY_HOST);
    add_action(b, (Action){ACTION_LET, .symbol = variable->symbol, .value = otherwise});
    Action *test = add_action(
        b, (Action){ACTION_IF, .value = make_intrinsic(b, "present", dummy, NULL, NULL)});
    Branch branch = enter_branch(b, &test->then);
    add_action(b, (Action){ACTION_SET, .target = variable, .value = dummy});
    leave_branch(b, branch);
    return variable;
}

Expr *hold(Builder *b, Expr *value) {
    const Symbol *whole = expr_whole_symbol(value);
    if (value->rank == RANK_UNKNOWN || !device_has_type(value->type) ||
        (whole && whole->shape.kind == SHAPE_ASSUMED_SIZE))
        diag_unsupported(b->checker.context, value->span.location,
                         "copying %s to the device, since its size or type is not known there",
                         describe_expr(&b->checker, value));
    else if (!value->is_generated)
        host_rules_check_operand(&b->checker, b->stmt, value);
    Expr *copy =
        make_variable(b, "t", value->type, value->rank > 0 ? value->rank : 1, MEMORY_DEVICE);
    add_action(b, (Action){ACTION_HOLD, .symbol = copy->symbol, .value = value,
                           .mask = map_get(&b->host_masks, value)});
    b->may_lack_extents |= value->rank > 1 && !expr_is_variable(value);
    return copy;
}

Expr *allocate_temporary(Builder *b, Type type, int rank, Expr *const *extents) {
    Expr *temporary = make_variable(b, "t", type, rank, MEMORY_DEVICE);
    Action action = {ACTION_ALLOCATE, .symbol = temporary->symbol, .target = temporary};
    for (int d = 0; d < rank; d++)
        VEC_PUSH(b->arena, &action.extents, extents[d]);
    check_shapes(b);
    VEC_PUSH(b->arena, &b->known, add_action(b, action));
    return temporary;
}

// ---- Checks ----

static bool is_false(const Expr *condition) {
    return condition->value && !condition->value->elements[0].logical;
}

void refuse_if(Builder *b, Expr *condition, const char *message) {
    if (!is_false(condition) && !depends_on_index(b, condition))
        add_action(b, (Action){ACTION_REFUSE, .value = condition, .message = message});
}

static void add_names(Expr **array, void *state) {
    Builder *b = state;
    if ((*array)->rank <= 0)
        return;
    if (!expr_root_symbol(*array)) {
        expr_visit_operands(*array, add_names, b);
        return;
    }
    const char *name = describe_expr(&b->checker, *array);
    VEC_EACH (other, b->compared)
        if (strcmp(*other, name) == 0)
            return;
    if (!(*array)->is_generated)
        VEC_PUSH(b->arena, &b->compared, name);
}

static const char *mismatch_message(Builder *b) {
    Buffer text = {.arena = b->arena};
    buffer_add_text(&text, "the shapes do not agree");
    for (int i = 0; i < b->compared.count; i++)
        buffer_format(&text, "%s%s",
                      !i                          ? " in this use of "
                      : i + 1 < b->compared.count ? ", "
                                                  : " and ",
                      b->compared.items[i]);
    b->compared.count = 0;
    return buffer_text(&text);
}

void require_equal(Builder *b, Expr *extent, Expr *other, const Expr *array, const Expr *another) {
    Expr *differ = make_operation(b, extent, OP_NE, other);
    if (is_false(differ) || depends_on_index(b, differ))
        return;
    if (array)
        add_names((Expr **)&array, b);
    if (another)
        add_names((Expr **)&another, b);
    if (differ->value)
        diag_error(b->checker.context, b->span.location, "%s", mismatch_message(b));
    else
        b->mismatch = b->mismatch ? make_operation(b, b->mismatch, OP_OR, differ) : differ;
}

void check_shapes(Builder *b) {
    if (b->mismatch)
        refuse_if(b, b->mismatch, mismatch_message(b));
    b->mismatch = NULL;
}

// ---- Nests ----

LoopControlList loops_over(Builder *b, int count, Expr *const *extents, Expr **index) {
    LoopControlList loops = {0};
    for (int d = 0; d < count; d++) {
        index[d] = make_variable(b, "i", type_of(TYPE_INTEGER, 8), 0, MEMORY_HOST);
        VEC_PUSH(b->arena, &loops,
                 (LoopControl){index[d], make_integer(b, 0), make_offset(b, extents[d], -1), NULL});
    }
    return loops;
}

Nest *launch(Builder *b, LoopControlList loops, StmtList body) {
    check_shapes(b);
    if (!loops.count)
        loops = loops_over(b, 1, (Expr *[]){make_integer(b, 1)}, &(Expr *){NULL});
    // The analyses read a nest's loops as those of a directive.
    Stmt *loop = make_do(b, loops.items[0], body), *directive = ARENA_NEW(b->arena, Stmt);
    *directive = (Stmt){.kind = STMT_KERNEL_LOOP, .text = b->text, .span = b->span};
    directive->kernel_loop.loop = loop;
    directive->kernel_loop.checked = ARENA_NEW(b->arena, LoopDirective);
    loop->kind = STMT_DO_CONCURRENT;
    loop->loop.controls = loops;
    Nest *nest =
        add_nest(b->work, b->region,
                 b->owner ?: new_nest_owner(&b->checker, b->purpose ?: "array", b->span.location),
                 directive);
    VEC_EACH (local, b->locals) {
        (*local)->owner = nest->owner->scope;
        VEC_PUSH(b->arena, &nest->owner->scope->declared, *local);
    }
    b->locals.count = 0;
    b->owner = NULL;
    VEC_PUSH(b->arena, &nest->analysis->levels, (Level){.loop = loop});
    VEC_EACH (control, loops)
        VEC_PUSH(b->arena, &nest->loops,
                 (NestLoop){control->variable->symbol->name, *control, b->text,
                            .independence = ITERATIONS_PROVED_PARALLEL});
    nest->innermost = loop;
    nest->iteration = nest->body = body;
    nest->launch.text = b->text;
    nest->launch.stream = b->stream;
    nest->is_assignment = true;
    add_action(b, (Action){ACTION_LAUNCH, .nest = nest});
    return nest;
}
