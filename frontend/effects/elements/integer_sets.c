// All rests on Fourier-Motzkin elimination: each lower bound of an unknown is paired with each
// upper one. Over the integers that gives too many points, unless one of the two factors is 1.
// Pugh's dark shadow gives too few ("The Omega test", 1991), and is exact in the same cases.
#include "frontend/effects/elements/integer_sets.h"

#include <stdlib.h>

enum { MOST_WORK = 200000, LARGEST_FACTOR = 1 << 16 };
static const int64_t LARGEST_CONSTANT = INT64_C(1) << 40;

bool solver_spend(SetSolver *solver, int64_t work) {
    solver->work += work;
    solver->has_given_up |= solver->work > MOST_WORK;
    return !solver->has_given_up;
}

// ---- Linear functions ----

static bool is_within(int64_t value, int64_t limit) {
    return value >= -limit && value <= limit;
}

bool linear_add(Linear *sum, int64_t factor, Linear addend) {
    if (!is_within(factor, LARGEST_FACTOR) || !is_within(addend.constant, LARGEST_CONSTANT) ||
        !is_within(sum->constant, LARGEST_CONSTANT))
        return false;
    Linear result = {.constant = sum->constant + (factor * addend.constant)};
    for (int i = 0, j = 0; i < sum->count || j < addend.count;) {
        int own = i < sum->count ? sum->terms[i].unknown : INT32_MAX;
        int other = j < addend.count ? addend.terms[j].unknown : INT32_MAX;
        int64_t total = own <= other ? sum->terms[i++].factor : 0;
        total += other <= own ? factor * addend.terms[j++].factor : 0;
        if (!total)
            continue;
        if (result.count == MOST_LINEAR_TERMS || !is_within(total, LARGEST_FACTOR))
            return false;
        result.terms[result.count++] =
            (struct LinearTerm){own < other ? own : other, (int32_t)total};
    }
    *sum = result;
    return true;
}

static int64_t factor_of(const Linear *row, int unknown) {
    for (int i = 0; i < row->count; i++)
        if (row->terms[i].unknown == unknown)
            return row->terms[i].factor;
    return 0;
}

// a*x + b*y + constant
static Linear combination(SetSolver *solver, int64_t a, Linear x, int64_t b, Linear y,
                          int64_t constant) {
    Linear sum = linear_constant(constant);
    solver->has_given_up |= !linear_add(&sum, a, x) || !linear_add(&sum, b, y);
    return sum;
}

// ---- Sets ----

// 2x - 3 >= 0 becomes x - 2 >= 0.
static void tighten(Linear *row) {
    int32_t divisor = 0;
    for (int i = 0; i < row->count; i++)
        for (int32_t other = abs(row->terms[i].factor); other;) {
            int32_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    if (divisor <= 1)
        return;
    for (int i = 0; i < row->count; i++)
        row->terms[i].factor /= divisor;
    row->constant = (row->constant / divisor) - (row->constant % divisor < 0);
}

// The row whose terms are these, times the sign; or NULL. A set has at most one.
static Linear *row_like(IntegerSet set, const Linear *model, int sign) {
    VEC_EACH (row, set.rows) {
        bool is_like = row->count == model->count;
        for (int i = 0; is_like && i < row->count; i++)
            is_like = row->terms[i].unknown == model->terms[i].unknown &&
                      row->terms[i].factor == sign * model->terms[i].factor;
        if (is_like)
            return row;
    }
    return NULL;
}

static void add_row(SetSolver *solver, IntegerSet *set, Linear row) {
    tighten(&row);
    if (!solver_spend(solver, 1) || (!row.count && row.constant >= 0))
        return;
    Linear *like = row_like(*set, &row, 1);
    if (like) {
        like->constant = row.constant < like->constant ? row.constant : like->constant;
        return;
    }
    VEC_PUSH(solver->arena, &set->rows, row);
}

void set_require_at_most(SetSolver *solver, IntegerSet *set, Linear less, Linear more) {
    add_row(solver, set, combination(solver, 1, more, -1, less, 0));
}

void set_require_between(SetSolver *solver, IntegerSet *set, Linear low, Linear value,
                         Linear high) {
    set_require_at_most(solver, set, low, value);
    set_require_at_most(solver, set, value, high);
}

bool set_mentions(IntegerSet set, int unknown) {
    VEC_EACH (row, set.rows)
        if (factor_of(row, unknown))
            return true;
    return false;
}

static IntegerSet intersection(SetSolver *solver, IntegerSet a, IntegerSet b) {
    IntegerSet both = {0};
    VEC_EACH (row, a.rows)
        add_row(solver, &both, *row);
    VEC_EACH (row, b.rows)
        add_row(solver, &both, *row);
    return both;
}

static IntegerSet projection(SetSolver *solver, IntegerSet set, int unknown, Estimate estimate) {
    IntegerSet shadow = {0};
    VEC_EACH (lower, set.rows) {
        int64_t a = factor_of(lower, unknown);
        if (!a)
            add_row(solver, &shadow, *lower);
        for (int i = 0; a > 0 && i < set.rows.count && !solver->has_given_up; i++) {
            int64_t b = -factor_of(&set.rows.items[i], unknown);
            int64_t slack = estimate == UNDERESTIMATE ? (a - 1) * (b - 1) : 0;
            if (b > 0)
                add_row(solver, &shadow,
                        combination(solver, b, *lower, a, set.rows.items[i], -slack));
        }
    }
    return shadow;
}

// The unknown whose elimination makes the fewest rows. Every row has one.
static int cheapest_unknown(IntegerSet set) {
    int cheapest = 0, least = INT32_MAX;
    VEC_EACH (row, set.rows) {
        int unknown = row->terms[row->count - 1].unknown, lowers = 0, uppers = 0;
        VEC_EACH (other, set.rows) {
            lowers += factor_of(other, unknown) > 0;
            uppers += factor_of(other, unknown) < 0;
        }
        if (lowers * uppers < least) {
            least = lowers * uppers;
            cheapest = unknown;
        }
    }
    return cheapest;
}

static bool has_false_row(IntegerSet set) {
    VEC_EACH (row, set.rows)
        if (!row->count)
            return true;
    return false;
}

static bool is_surely_empty(SetSolver *solver, IntegerSet set) {
    while (set.rows.count && !has_false_row(set))
        set = projection(solver, set, cheapest_unknown(set), OVERESTIMATE);
    return set.rows.count || solver->has_given_up;
}

// ---- Unions ----

static void add_set(SetSolver *solver, SetUnion *sets, IntegerSet set) {
    if (!is_surely_empty(solver, set))
        VEC_PUSH(solver->arena, sets, set);
}

SetUnion union_of_set(SetSolver *solver, IntegerSet set) {
    SetUnion sets = {0};
    add_set(solver, &sets, set);
    return sets;
}

// As far as their rows show.
static bool is_inside(IntegerSet inner, IntegerSet outer) {
    VEC_EACH (row, outer.rows) {
        const Linear *own = row_like(inner, row, 1);
        if (!own || own->constant > row->constant)
            return false;
    }
    return true;
}

static bool is_inside_one(IntegerSet inner, SetUnion sets) {
    VEC_EACH (outer, sets)
        if (is_inside(inner, *outer))
            return true;
    return false;
}

// Makes `set` their union, if the two differ only in a pair of bounds whose ranges meet.
static bool absorb(SetSolver *solver, IntegerSet *set, IntegerSet other) {
    const Linear *differing = NULL;
    if (set->rows.count != other.rows.count)
        return false;
    VEC_EACH (row, set->rows) {
        const Linear *like = row_like(other, row, 1);
        if (!like)
            return false;
        if (like->constant == row->constant)
            continue;
        const Linear *opposite = row_like(other, row, -1);
        if ((differing && differing != row_like(*set, row, -1)) || !opposite ||
            row->constant + opposite->constant < -1)
            return false;
        differing = row;
    }
    IntegerSet hull = {0};
    VEC_EACH (row, set->rows) {
        const Linear *like = row_like(other, row, 1);
        add_row(solver, &hull, like->constant > row->constant ? *like : *row);
    }
    *set = hull;
    return true;
}

// So that elements which are assigned one by one become one set.
static void add_merged(SetSolver *solver, SetUnion *sets, IntegerSet set) {
    if (is_inside_one(set, *sets))
        return;
    for (int i = 0; i < sets->count && !solver->has_given_up; i++)
        if (is_inside(sets->items[i], set) || absorb(solver, &set, sets->items[i])) {
            sets->items[i] = sets->items[--sets->count];
            i = -1;
        }
    VEC_PUSH(solver->arena, sets, set);
}

SetUnion union_of(SetSolver *solver, SetUnion a, SetUnion b) {
    if (!a.count || !b.count)
        return a.count ? a : b;
    if (!solver_spend(solver, (int64_t)a.count * b.count))
        return a;
    SetUnion sets = {0};
    VEC_EACH (set, a)
        VEC_PUSH(solver->arena, &sets, *set);
    VEC_EACH (set, b)
        add_merged(solver, &sets, *set);
    return sets;
}

SetUnion union_intersection(SetSolver *solver, SetUnion a, SetUnion b) {
    SetUnion sets = {0};
    VEC_EACH (x, a)
        for (int i = 0; i < b.count && !solver->has_given_up; i++)
            add_set(solver, &sets, intersection(solver, *x, b.items[i]));
    return sets;
}

// For each row of `removed`, the points that fail it and pass those before it.
static void add_difference(SetSolver *solver, SetUnion *sets, IntegerSet set, IntegerSet removed) {
    if (is_surely_empty(solver, intersection(solver, set, removed))) {
        VEC_PUSH(solver->arena, sets, set);
        return;
    }
    IntegerSet passed = {0};
    VEC_EACH (row, removed.rows) {
        IntegerSet piece = intersection(solver, set, passed);
        set_require_at_most(solver, &piece, *row, linear_constant(-1));
        add_set(solver, sets, piece);
        add_row(solver, &passed, *row);
    }
}

SetUnion union_difference(SetSolver *solver, SetUnion a, SetUnion b) {
    for (int i = 0; i < b.count && !solver->has_given_up; i++) {
        SetUnion rest = {0};
        VEC_EACH (set, a)
            if (!is_inside_one(*set, b))
                add_difference(solver, &rest, *set, b.items[i]);
        a = rest;
    }
    return a;
}

SetUnion union_renamed(SetSolver *solver, SetUnion sets, int unknown, int new_unknown) {
    Linear change =
        combination(solver, 1, linear_unknown(new_unknown), -1, linear_unknown(unknown), 0);
    SetUnion renamed = {0};
    VEC_EACH (set, sets) {
        IntegerSet copy = {0};
        VEC_EACH (row, set->rows)
            add_row(solver, &copy,
                    combination(solver, 1, *row, factor_of(row, unknown), change, 0));
        VEC_PUSH(solver->arena, &renamed, copy);
    }
    return renamed;
}

SetUnion union_projection(SetSolver *solver, SetUnion sets, int unknown, Estimate estimate) {
    SetUnion shadows = {0};
    VEC_EACH (set, sets) {
        SetUnion shadow = set_mentions(*set, unknown)
                              ? union_of_set(solver, projection(solver, *set, unknown, estimate))
                              : (SetUnion){set, 1, 1};
        shadows = union_of(solver, shadows, shadow);
    }
    return shadows;
}
