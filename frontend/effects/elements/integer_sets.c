// All rests on Fourier-Motzkin elimination: each lower bound of an unknown is paired with each
// upper one. Over the integers that gives too many points, unless one of the two factors is 1.
// Pugh's dark shadow gives too few ("The Omega test", 1991), and is exact in the same cases.
#include "frontend/effects/elements/integer_sets.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WORK = 200000, LARGEST_FACTOR = 1 << 16 };
static const int64_t LARGEST_CONSTANT = INT64_C(1) << 40;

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

static void add_row(SetSolver *solver, IntegerSet *set, Linear row) {
    solver->has_given_up |= ++solver->work > MOST_WORK;
    tighten(&row);
    if (solver->has_given_up || (!row.count && row.constant >= 0))
        return;
    VEC_EACH (other, set->rows)
        if (other->count == row.count &&
            memcmp(other->terms, row.terms, row.count * sizeof *row.terms) == 0) {
            other->constant = row.constant < other->constant ? row.constant : other->constant;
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
        bool is_implied = false;
        VEC_EACH (own, inner.rows)
            is_implied |= own->count == row->count && own->constant <= row->constant &&
                          memcmp(own->terms, row->terms, row->count * sizeof *row->terms) == 0;
        if (!is_implied)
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

SetUnion union_of(SetSolver *solver, SetUnion a, SetUnion b) {
    if (!a.count || !b.count)
        return a.count ? a : b;
    solver->work += a.count + b.count;
    solver->has_given_up |= solver->work > MOST_WORK;
    SetUnion sets = {0};
    VEC_EACH (set, b)
        if (!solver->has_given_up && !is_inside_one(*set, a))
            VEC_PUSH(solver->arena, &sets, *set);
    SetUnion added = sets;
    VEC_EACH (set, a)
        if (!solver->has_given_up && !is_inside_one(*set, added))
            VEC_PUSH(solver->arena, &sets, *set);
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
