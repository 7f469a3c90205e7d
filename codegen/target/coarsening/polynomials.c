#include "codegen/target/coarsening/polynomials.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A value beyond these is an atom. They keep the arithmetic here quick and exact.
enum { MOST_MONOMIALS = 64 };
static const int64_t largest_coefficient = INT32_MAX;

static int degree_of(const Monomial *monomial) {
    int degree = 0;
    while (degree < HIGHEST_DEGREE && monomial->atoms[degree])
        degree++;
    return degree;
}

static Monomial *find_like(Polynomial p, const Monomial *monomial) {
    VEC_EACH (own, p)
        if (memcmp(own->atoms, monomial->atoms, sizeof own->atoms) == 0)
            return own;
    return NULL;
}

static void add_to(const Polynomials *all, Polynomial *p, Monomial monomial) {
    Monomial *like = find_like(*p, &monomial);
    if (!like && monomial.coefficient)
        VEC_PUSH(&all->ir->context->arena, p, monomial);
    else if (like &&
             __builtin_add_overflow(like->coefficient, monomial.coefficient, &like->coefficient))
        like->coefficient = INT64_MAX;
    else if (like && !like->coefficient && p->items)
        *like = p->items[--p->count];
}

static Polynomial single(const Polynomials *all, int64_t coefficient, int atom) {
    Polynomial p = {0};
    add_to(all, &p, (Monomial){coefficient, {(uint16_t)atom}});
    return p;
}

static bool is_manageable(Polynomial p) {
    VEC_EACH (monomial, p)
        if (monomial->coefficient > largest_coefficient ||
            monomial->coefficient < -largest_coefficient || degree_of(monomial) == HIGHEST_DEGREE)
            return false;
    return p.count <= MOST_MONOMIALS;
}

Polynomial polynomial_plus(const Polynomials *all, Polynomial a, Polynomial b, int64_t multiple) {
    Polynomial sum = {0};
    VEC_EACH (monomial, a)
        add_to(all, &sum, *monomial);
    VEC_EACH (monomial, b) {
        Monomial scaled = *monomial;
        if (__builtin_mul_overflow(scaled.coefficient, multiple, &scaled.coefficient))
            scaled.coefficient = INT64_MAX;
        add_to(all, &sum, scaled);
    }
    return sum;
}

// Atoms beyond the highest degree are lost, and the result is then not manageable.
static Polynomial product_of(const Polynomials *all, Polynomial a, Polynomial b) {
    Polynomial product = {0};
    VEC_EACH (left, a)
        VEC_EACH (right, b) {
            Monomial both = {left->coefficient * right->coefficient, {0}};
            for (int i = 0, l = 0, r = 0; i < HIGHEST_DEGREE; i++)
                both.atoms[i] =
                    left->atoms[l] > right->atoms[r] ? left->atoms[l++] : right->atoms[r++];
            if (degree_of(&both) == HIGHEST_DEGREE)
                return single(all, INT64_MAX, 0);
            add_to(all, &product, both);
        }
    return product;
}

Polynomial polynomial_times_word(const Polynomials *all, Polynomial p, int word) {
    return product_of(all, p, single(all, 1, word + 1));
}

bool polynomial_slope(const Polynomials *all, Polynomial p, int word, Polynomial *slope) {
    *slope = (Polynomial){0};
    VEC_EACH (monomial, p) {
        Monomial rest = {monomial->coefficient, {0}};
        int kept = 0;
        for (int i = 0; i < HIGHEST_DEGREE; i++)
            if (monomial->atoms[i] != word + 1)
                rest.atoms[kept++] = monomial->atoms[i];
        if (kept < HIGHEST_DEGREE - 1)
            return false;
        if (kept < HIGHEST_DEGREE)
            add_to(all, slope, rest);
    }
    return true;
}

int64_t polynomial_reduce(const Polynomials *all, Polynomial *p, Polynomial step) {
    const Monomial *leading = step.count ? step.items : NULL;
    VEC_EACH (monomial, step)
        leading = degree_of(monomial) > degree_of(leading) ? monomial : leading;
    const Monomial *like = leading ? find_like(*p, leading) : NULL;
    if (!like)
        return 0;
    int64_t multiple = llround((double)like->coefficient / (double)leading->coefficient);
    *p = polynomial_plus(all, *p, step, -multiple);
    return multiple;
}

// ---- From values ----

static bool is_wide(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind ||
           (LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) >= 32 &&
            LLVMGetIntTypeWidth(type) <= 64);
}

static bool expand_address(Polynomials *all, LLVMValueRef address, Polynomial *p) {
    LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
    *p = polynomial_of(all, LLVMGetOperand(address, 0));
    for (int i = 1; i < LLVMGetNumOperands(address); i++) {
        if (i > 1 && LLVMGetTypeKind(type) != LLVMArrayTypeKind)
            return false;
        type = i > 1 ? LLVMGetElementType(type) : type;
        int64_t size = (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(all->ir->module), type);
        *p = polynomial_plus(all, *p, polynomial_of(all, LLVMGetOperand(address, i)), size);
    }
    return true;
}

static bool expand_operation(Polynomials *all, LLVMValueRef at, Polynomial *p) {
    LLVMValueRef right = LLVMGetOperand(at, 1);
    Polynomial a = polynomial_of(all, LLVMGetOperand(at, 0)), b = polynomial_of(all, right);
    int64_t constant = LLVMIsAConstantInt(right) ? LLVMConstIntGetSExtValue(right) : 0;
    switch (LLVMGetInstructionOpcode(at)) {
    case LLVMAdd: *p = polynomial_plus(all, a, b, 1); return true;
    case LLVMOr: *p = polynomial_plus(all, a, b, 1); return LLVMGetIsDisjoint(at);
    case LLVMSub: *p = polynomial_plus(all, a, b, -1); return true;
    case LLVMXor: *p = polynomial_plus(all, b, a, -1); return constant == -1;
    case LLVMMul: *p = product_of(all, a, b); return true;
    case LLVMShl:
        if (constant < 1 || constant > 30)
            return false;
        *p = polynomial_plus(all, (Polynomial){0}, a, 1U << (unsigned)constant);
        return true;
    default: return false;
    }
}

static bool expand(Polynomials *all, LLVMValueRef value, Polynomial *p) {
    if (!is_wide(value))
        return false;
    if (LLVMIsAConstantInt(value)) {
        *p = single(all, LLVMConstIntGetSExtValue(value), 0);
        return true;
    }
    if (LLVMIsAGetElementPtrInst(value))
        return expand_address(all, value, p);
    if (LLVMIsABinaryOperator(value))
        return expand_operation(all, value, p);
    bool is_conversion = LLVMIsASExtInst(value) || LLVMIsAZExtInst(value) ||
                         LLVMIsATruncInst(value) || LLVMIsAAddrSpaceCastInst(value);
    if (!is_conversion || !is_wide(LLVMGetOperand(value, 0)))
        return false;
    *p = polynomial_of(all, LLVMGetOperand(value, 0));
    return true;
}

typedef struct Known {
    Polynomial polynomial;
    bool is_atom;
} Known;

static const Known *find(Polynomials *all, LLVMValueRef value) {
    Arena *arena = &all->ir->context->arena;
    Known *known = map_get(&all->known, value);
    if (known)
        return known;
    known = ARENA_NEW(arena, Known);
    int word = all->words->word_of(value);
    known->is_atom =
        word >= 0 || !expand(all, value, &known->polynomial) || !is_manageable(known->polynomial);
    if (known->is_atom && word < 0)
        VEC_PUSH(arena, &all->atoms, value);
    if (known->is_atom)
        known->polynomial = single(all, 1, word >= 0 ? word + 1 : WORD_COUNT + all->atoms.count);
    map_put(arena, &all->known, value, known);
    return known;
}

Polynomial polynomial_of(Polynomials *all, LLVMValueRef value) {
    return find(all, value)->polynomial;
}

bool polynomial_is_atom(Polynomials *all, LLVMValueRef value) {
    return find(all, value)->is_atom;
}

bool polynomial_has_atom_in(const Polynomials *all, Polynomial p, const Map *values) {
    VEC_EACH (monomial, p)
        for (int i = 0; i < HIGHEST_DEGREE && monomial->atoms[i] > WORD_COUNT; i++)
            if (map_get(values, all->atoms.items[monomial->atoms[i] - WORD_COUNT - 1]))
                return true;
    return false;
}
