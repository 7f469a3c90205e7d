// A nest is often tight but for a line such as `km = k - 1` between two of its loops. If that line
// gives the same value in every inner iteration, each can compute it, and the inner loop can be
// shared out too. The body is still syntax here, so the analysis is by names, and gives up easily.
#include "frontend/sema/intrinsics.h"
#include "frontend/sema/loop_parts.h"

// What a piece of syntax does to the variables around it.
typedef struct Effects {
    Checker *checker;
    Map named, written; // by Symbol, or by Name if there is none yet
    bool reads_memory;  // other than the host's scalars, which a kernel takes by value
    bool reads_alias, writes_alias, reads_anything;
    bool calls, is_obscure;
} Effects;

static const Expr *root_of(const Expr *syntax) {
    while (syntax && (syntax->kind == EXPR_APPLY || syntax->kind == EXPR_MEMBER))
        syntax = syntax->kind == EXPR_APPLY ? syntax->apply.base : syntax->member.base;
    return syntax && syntax->kind == EXPR_NAME ? syntax : NULL;
}

static bool has_member(const Expr *syntax) {
    while (syntax->kind == EXPR_APPLY)
        syntax = syntax->apply.base;
    return syntax->kind == EXPR_MEMBER;
}

static bool may_be_alias(const Symbol *symbol) {
    return symbol && (SYMBOL_HAS(symbol, POINTER) || SYMBOL_HAS(symbol, TARGET) ||
                      SYMBOL_HAS(symbol, VOLATILE) || symbol->selector || symbol->cray_pointer ||
                      symbol->in_storage_association);
}

static void note(Effects *effects, const Expr *syntax, bool is_written) {
    const Expr *root = root_of(syntax);
    if (!root)
        return;
    const Symbol *symbol = lookup_name(effects->checker, root->name);
    const void *key = symbol ? (const void *)symbol : root->name;
    map_put(ARENA_OF(effects->checker), is_written ? &effects->written : &effects->named, key,
            (void *)key);
    bool is_alias = may_be_alias(symbol) || has_member(syntax);
    effects->writes_alias |= is_written && is_alias;
    effects->reads_alias |= !is_written && is_alias;
    bool may_be_anything = symbol && (symbol->cray_pointer || symbol->selector);
    effects->is_obscure |= is_written && may_be_anything;
    effects->reads_anything |= may_be_anything;
    effects->reads_memory |= !is_written && symbol && symbol->kind == SYMBOL_VARIABLE &&
                             !SYMBOL_HAS(symbol, PARAMETER) &&
                             (symbol->memory != MEMORY_HOST || symbol->shape.rank || is_alias);
    effects->calls |= symbol && symbol->type.category == TYPE_DERIVED && !has_member(syntax);
}

static bool may_be_call(Effects *effects, const Expr *apply) {
    const Expr *base = apply->apply.base;
    if (base->kind != EXPR_NAME)
        return true;
    const Symbol *symbol = lookup_name(effects->checker, base->name);
    if (symbol && symbol->kind == SYMBOL_VARIABLE && symbol->shape.rank)
        return false;
    return symbol ? symbol->kind != SYMBOL_INTRINSIC : !intrinsic_find(base->name, NULL);
}

static void scan_expr(Expr **slot, void *state) {
    Effects *effects = state;
    Expr *syntax = *slot;
    if (!syntax)
        return;
    if (syntax->kind == EXPR_NAME || syntax->kind == EXPR_MEMBER) {
        note(effects, syntax, false);
        for (; syntax->kind == EXPR_MEMBER; syntax = syntax->member.base)
            if (syntax->member.base->kind == EXPR_APPLY)
                scan_expr(&syntax->member.base, state);
    } else if (syntax->kind == EXPR_APPLY) {
        bool is_call = may_be_call(effects, syntax);
        effects->calls |= is_call;
        scan_expr(&syntax->apply.base, state);
        VEC_EACH (argument, syntax->apply.arguments) {
            scan_expr(&argument->value, state);
            if (is_call)
                note(effects, argument->value, true);
        }
    } else if (syntax->kind == EXPR_OPERATION || syntax->kind == EXPR_COMPLEX_LITERAL) {
        effects->calls |= syntax->kind == EXPR_OPERATION && syntax->operation.op == OP_DEFINED;
        scan_expr(&syntax->operation.left, state);
        scan_expr(&syntax->operation.right, state);
    } else if (syntax->kind == EXPR_RANGE) {
        scan_expr(&syntax->range.first, state);
        scan_expr(&syntax->range.last, state);
        scan_expr(&syntax->range.step, state);
    } else if (syntax->kind == EXPR_ARRAY) {
        VEC_EACH (item, syntax->array.items)
            scan_expr(item, state);
    } else {
        effects->is_obscure |= syntax->kind == EXPR_IMPLIED_DO;
    }
}

static void scan_stmt(Stmt *stmt, void *state) {
    Effects *effects = state;
    StmtKind kind = stmt->kind;
    if (kind == STMT_ASSIGNMENT)
        note(effects, stmt->assignment.target, true);
    else if (kind == STMT_DO)
        VEC_EACH (control, stmt->loop.controls)
            note(effects, control->variable, true);
    else if (kind == STMT_CALL)
        effects->calls = true;
    else if (kind != STMT_IF && kind != STMT_SELECT_CASE && kind != STMT_CYCLE &&
             kind != STMT_EXIT && kind != STMT_CONTINUE && stmt_is_executable(stmt))
        effects->is_obscure = true;
    if (effects->is_obscure || !stmt_is_executable(stmt))
        return;
    if (kind == STMT_CALL && stmt->call.expr->kind == EXPR_APPLY)
        VEC_EACH (argument, stmt->call.expr->apply.arguments)
            note(effects, argument->value, true);
    stmt_visit_expressions(stmt, scan_expr, state);
    stmt_visit_children(stmt, scan_stmt, state);
}

static bool overlap(const Map *a, const Map *b) {
    VEC_EACH (entry, a->entries)
        if (map_get(b, entry->key))
            return true;
    return false;
}

static bool is_private_scalar(Checker *checker, const Expr *target) {
    const Symbol *symbol = target->kind == EXPR_NAME ? lookup_name(checker, target->name) : NULL;
    // `found = .true.` is a reduction, and must happen though the inner loop has no iteration.
    return target->kind == EXPR_NAME &&
           (!symbol ||
            (symbol->type.category != TYPE_LOGICAL && symbol->kind == SYMBOL_VARIABLE &&
             symbol->memory == MEMORY_HOST && !symbol->shape.rank && !may_be_alias(symbol)));
}

// `later` is what follows the line in the nest, and gains the line itself.
static bool can_repeat(Checker *checker, Stmt *line, Effects *later, const Effects *limits) {
    if (line->kind != STMT_ASSIGNMENT || line->label ||
        !is_private_scalar(checker, line->assignment.target))
        return false;
    Effects own = {.checker = checker};
    scan_expr(&line->assignment.value, &own);
    note(&own, line->assignment.target, true);
    bool is_written_again = overlap(&own.written, &later->written);
    note(later, line->assignment.target, true);
    bool memory_may_change = later->calls || later->writes_alias;
    return !own.calls && !own.is_obscure && !own.reads_anything && !is_written_again &&
           !overlap(&own.named, &later->written) && !overlap(&own.written, &limits->named) &&
           !(own.reads_memory && later->calls) && !(own.reads_alias && memory_may_change);
}

bool is_counted_loop(const Stmt *stmt) {
    return (stmt->kind == STMT_DO || stmt->kind == STMT_DO_CONCURRENT) && stmt->loop.controls.count;
}

// The loop that ends this one's body, and the lines before it.
static Stmt *split_body(Checker *checker, const Stmt *loop, StmtList *lines) {
    VEC_EACH (item, loop->loop.body)
        if (stmt_is_executable(*item) && (*item)->kind != STMT_CONTINUE)
            VEC_PUSH(ARENA_OF(checker), lines, *item);
    Stmt *last = lines->count ? lines->items[--lines->count] : NULL;
    return last && is_counted_loop(last) && !loop->loop.condition ? last : NULL;
}

// A statement, and those around it as far as the loop that would be shared out.
typedef struct Enclosure {
    const Stmt *stmt;
    const struct Enclosure *outer;
    bool *is_cut_short;
} Enclosure;

static bool is_left_by(const Stmt *construct, const Stmt *leave) {
    return leave->leave.name ? construct->construct_name == leave->leave.name
                             : construct->kind == STMT_DO || construct->kind == STMT_DO_CONCURRENT;
}

// An iteration that ends the later ones must run before them.
static void find_early_end(Stmt *stmt, void *state) {
    const Enclosure *around = state;
    if (stmt->kind == STMT_EXIT || stmt->kind == STMT_CYCLE) {
        const Enclosure *left = around;
        while (left->outer && !is_left_by(left->stmt, stmt))
            left = left->outer;
        if (!left->outer && (stmt->kind == STMT_EXIT || !is_left_by(left->stmt, stmt)))
            *around->is_cut_short = true;
    }
    stmt_visit_children(stmt, find_early_end, &(Enclosure){stmt, around, around->is_cut_short});
}

Stmt *find_inner_loop(Checker *checker, const Stmt *loop, int depth, StmtList *prologue) {
    Stmt *inner = split_body(checker, loop, prologue);
    if (!inner || !prologue->count)
        return inner;
    Effects later = {.checker = checker}, limits = later;
    scan_stmt(inner, &later);
    bool is_cut_short = false;
    for (Stmt *each = inner; each && depth-- > 0;
         each = split_body(checker, each, &(StmtList){0})) {
        // The host evaluates these, before any line has run.
        stmt_visit_expressions(each, scan_expr, &limits);
        stmt_visit_children(each, find_early_end, &(Enclosure){each, NULL, &is_cut_short});
    }
    if (is_cut_short)
        return NULL;
    for (int i = prologue->count - 1; i >= 0; i--)
        if (later.is_obscure || !can_repeat(checker, prologue->items[i], &later, &limits))
            return NULL;
    return inner;
}
