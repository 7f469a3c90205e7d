// How a nest's accesses move through memory, and whether a tile can stand for some of them.
#include "codegen/nest/tiles/tiler.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/dependence.h"

enum { MOST_SHARED_BYTES = 48 * 1024 }; // that every GPU gives a block unasked

static bool can_be_in_tile(const Expr *element) {
    const Symbol *array = expr_whole_symbol(element->subscript.base);
    return !element->rank &&
           (type_is_numeric(element->type) || element->type.category == TYPE_LOGICAL) &&
           type_size(element->type) <= TILE_VECTOR_BYTES && array->memory != MEMORY_CONSTANT &&
           !SYMBOL_HAS(array, VOLATILE) && !array->cray_pointer;
}

UsageList uses_in(const Tiler *tiler, StepRange range) {
    UsageList uses = {0};
    STEPS_EACH (step, tiler->analysis->flow, range) {
        if (!step_accesses(step) || is_private_data(step->data))
            continue;
        const Access *access =
            step->expr && !step->is_by_callee ? map_get(&tiler->accesses, step->expr) : NULL;
        VEC_PUSH(tiler->arena, &uses,
                 (Usage){step, access && can_be_in_tile(access->element) ? access : NULL});
    }
    return uses;
}

// ---- What varies ----

typedef struct Variation {
    const Tiler *tiler;
    const Changes *changes;
    unsigned bits;
} Variation;

static unsigned bit_of_index(const Tiler *tiler, const Expr *expr) {
    for (int i = tiler->open_loops.count - 1; i >= 0; i--)
        if (expr_same(tiler->open_loops.items[i]->loop.controls.items[0].variable, expr))
            return i + 1 == tiler->open_loops.count ? WITH_INNERMOST : WITH_OUTER;
    for (int i = 0; i < tiler->nest->loops.count; i++)
        if (expr_same(tiler->nest->loops.items[i].control.variable, expr))
            return 1U << (unsigned)i;
    return 0;
}

static void add_variation(Expr **slot, void *state) {
    Variation *variation = state;
    const Tiler *tiler = variation->tiler;
    Expr *expr = *slot;
    if (!expr || expr->value)
        return;
    Expr *defined = expr->kind == EXPR_VARIABLE ? map_get(&tiler->definitions, expr->symbol) : NULL;
    if (defined) {
        add_variation(&defined, variation);
    } else if (bit_of_index(tiler, expr)) {
        variation->bits |= bit_of_index(tiler, expr);
    } else if (expr_root_symbol(expr)) {
        if (expr_is_variable(expr) &&
            may_change(variation->changes, flow_resolve(tiler->arena, expr)))
            variation->bits |= WITH_OTHERS;
        expr_visit_subscripts(expr, add_variation, variation);
    } else if (expr->kind == EXPR_INTRINSIC &&
               expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY &&
               map_get(&tiler->analysis->parts, expr->intrinsic.arguments.items[0])) {
        for (int i = 1; i < expr->intrinsic.arguments.count; i++)
            add_variation(&expr->intrinsic.arguments.items[i], variation);
    } else {
        variation->bits |= expr->kind == EXPR_CALL ? WITH_OTHERS : 0;
        expr_visit_operands(expr, add_variation, variation);
    }
}

unsigned variation_of(const Tiler *tiler, const Changes *changes, Expr *expr) {
    Variation variation = {tiler, changes, 0};
    add_variation(&expr, &variation);
    return variation.bits;
}

unsigned variation_of_place(const Tiler *tiler, const Changes *changes, const Usage *use) {
    Variation variation = {tiler, changes, use->step->is_by_callee ? WITH_OTHERS : 0};
    if (use->step->expr)
        expr_visit_subscripts(use->step->expr, add_variation, &variation);
    return variation.bits;
}

// ---- Subscripts ----

int unit_stride(const Tiler *tiler, const Affine *subscript, int loop) {
    const Nest *nest = tiler->nest;
    const NestLoop *counted = loop < nest->loops.count
                                  ? &nest->loops.items[loop]
                                  : &nest->inner_loops.items[loop - nest->loops.count];
    int64_t step = 1, factor = 0;
    if (!subscript->is_known ||
        (counted->control.step && !expr_integer_value(counted->control.step, &step)))
        return 0;
    VEC_EACH (term, subscript->terms)
        if (term->loop == loop) {
            if (term->scales.count)
                return 0;
            factor = term->factor;
        }
    return (step == 1 || step == -1) && (factor == 1 || factor == -1) ? (int)(step * factor) : 0;
}

bool runs_along(const Tiler *tiler, const Access *access, int loop) {
    bool runs = unit_stride(tiler, &access->estimates[0], loop);
    for (int d = 1; d < access->element->subscript.subscripts.count; d++)
        VEC_EACH (term, access->estimates[d].terms)
            runs &= term->loop != loop;
    return runs;
}

// ---- Tiles ----

bool is_in_tile(const Tile *tile, const Expr *element) {
    VEC_EACH (member, tile->elements)
        if (*member == element)
            return true;
    return false;
}

bool is_in_tiles(TileList tiles, const Expr *element) {
    VEC_EACH (tile, tiles)
        if (is_in_tile(tile, element))
            return true;
    return false;
}

// A launch takes the tiled kernel only if each tiled loop has a trip.
bool always_assigns(const Tiler *tiler, StmtList statements, const Expr *element) {
    VEC_EACH (item, statements) {
        const Stmt *stmt = *item;
        bool assigns = stmt->kind == STMT_ASSIGNMENT && expr_same(stmt->assignment.target, element);
        if (tiled_loop_of(&tiler->tiling, stmt))
            assigns = always_assigns(tiler, stmt->loop.body, element);
        if (stmt->kind == STMT_IF) {
            assigns = !VEC_LAST(stmt->arms).condition;
            VEC_EACH (arm, stmt->arms)
                assigns = assigns && always_assigns(tiler, arm->body, element);
        }
        if (assigns)
            return true;
    }
    return false;
}

Tile tile_of_equals(const Tiler *tiler, UsageList uses, const Usage *use, TileKind kind) {
    Tile tile = {.kind = kind};
    VEC_EACH (other, uses) {
        if (!other->access || !expr_same(other->access->element, use->access->element))
            continue;
        *(step_writes(other->step) ? &tile.is_stored : &tile.is_loaded) = true;
        VEC_PUSH(tiler->arena, &tile.elements, other->access->element);
    }
    return tile;
}

// Each array is a parameter of the kernel, and the launch finds out whether two overlap.
static bool may_meet(const Tiler *tiler, const Usage *use, const Access *access, int moving) {
    const Expr *element = access->element;
    if (!use->access)
        return may_share_memory(use->step->data,
                                flow_resolve(tiler->arena, element->subscript.base));
    if (!expr_same(use->access->element->subscript.base, element->subscript.base))
        return false;
    for (int d = 0; d < element->subscript.subscripts.count; d++) {
        int64_t difference;
        if (d != moving &&
            affine_is_constant(
                affine_difference(tiler->arena, use->access->subscripts[d], access->subscripts[d]),
                &difference) &&
            difference)
            return false;
    }
    return true;
}

bool is_undisturbed(const Tiler *tiler, UsageList uses, const Tile *tile, int moving) {
    const Access *access = map_get(&tiler->accesses, tile->elements.items[0]);
    VEC_EACH (use, uses)
        if (!(use->access && is_in_tile(tile, use->access->element)) &&
            (tile->is_stored || step_writes(use->step)) && may_meet(tiler, use, access, moving))
            return false;
    return true;
}

bool place_tile(Tiler *tiler, Tile *tile, int bytes, int *used) {
    int end = (*used + bytes + TILE_VECTOR_BYTES - 1) & -TILE_VECTOR_BYTES;
    if (end > MOST_SHARED_BYTES)
        return false;
    tile->offset = *used;
    *used = end;
    if (end > tiler->tiling.shared_bytes)
        tiler->tiling.shared_bytes = end;
    return true;
}
