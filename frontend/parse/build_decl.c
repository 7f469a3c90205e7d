// Types, attributes, specification statements and procedure headings for the grammar.
#include "frontend/parse/build.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_TYPE_SIZE = 32 };

void build_expect_word(Parser *parser, NameRef word, const char *choices) {
    Buffer wanted = {.arena = &parser->context->arena};
    for (const char *choice = choices; *choice; choice += strspn(choice, " ")) {
        int length = (int)strcspn(choice, " ");
        if (!strncmp(word.name, choice, (size_t)length) && !word.name[length])
            return;
        if (choice != choices)
            buffer_add_text(&wanted, choice[length] ? ", " : " or ");
        buffer_format(&wanted, "'%.*s'", length, choice);
        choice += length;
    }
    parser_fail(parser, word.span, "expected %s, not '%s'", buffer_text(&wanted), word.name);
}

// Types.

static TypeSpec *new_type(Parser *parser, TypeCategory category, Span span) {
    TypeSpec *type = ARENA_NEW(&parser->context->arena, TypeSpec);
    type->category = category;
    type->span = span;
    return type;
}

static TypeSpec *type_named(Parser *parser, NameRef word, Span span) {
    static const struct {
        const char *word;
        TypeCategory category;
        bool is_double;
    } types[] = {
        {"real", TYPE_REAL, false},           {"doubleprecision", TYPE_REAL, true},
        {"complex", TYPE_COMPLEX, false},     {"doublecomplex", TYPE_COMPLEX, true},
        {"character", TYPE_CHARACTER, false}, {"logical", TYPE_LOGICAL, false},
    };
    TypeSpec *type = new_type(parser, TYPE_INTEGER, span);
    for (int i = 0; i < COUNT_OF(types); i++)
        if (name_is(word.name, types[i].word)) {
            type->category = types[i].category;
            type->is_double = types[i].is_double;
        }
    if (name_is(word.name, "byte"))
        type->kind = build_integer(parser, 1, word.span);
    if ((type->is_double || type->kind) && span.end != word.span.end)
        parser_fail(parser, word.span, "this type cannot be given a kind");
    return type;
}

static void set_kind(Parser *parser, TypeSpec *type, Expr *kind) {
    if (kind->kind == EXPR_STAR || kind->kind == EXPR_RANGE)
        parser_fail(parser, kind->span, "a kind must be an expression");
    type->kind = kind;
}

static void set_length(Parser *parser, TypeSpec *type, Expr *length) {
    if (length->kind == EXPR_RANGE && length->span.end - length->span.begin > 1)
        parser_fail(parser, length->span, "a length must be an expression, '*' or ':'");
    type->length = length;
}

TypeSpec *build_intrinsic_type(Parser *parser, NameRef word, ArgumentList selector, Span span) {
    TypeSpec *type = type_named(parser, word, span);
    bool has_length = type->category == TYPE_CHARACTER;
    VEC_EACH (parameter, selector) {
        Name keyword = parameter->keyword;
        if (keyword)
            build_expect_word(parser, (NameRef){keyword, parameter->span},
                              has_length ? "len kind" : "kind");
        bool is_length =
            has_length && (keyword ? name_is(keyword, "len") : parameter == selector.items);
        if (is_length ? type->length : type->kind)
            parser_fail(parser, parameter->span, "this type already has a %s",
                        is_length ? "length" : "kind");
        if (is_length)
            set_length(parser, type, parameter->value);
        else
            set_kind(parser, type, parameter->value);
    }
    return type;
}

TypeSpec *build_sized_type(Parser *parser, NameRef word, Expr *size, Span span) {
    TypeSpec *type = type_named(parser, word, span);
    if (type->category == TYPE_CHARACTER) {
        set_length(parser, type, size);
        return type;
    }
    bool is_number = size->kind == EXPR_LITERAL && size->literal.category == TYPE_INTEGER;
    long bytes = is_number ? strtol(size->literal.text, NULL, 10) : 0;
    int parts = type->category == TYPE_COMPLEX ? 2 : 1;
    if (bytes < 1 || bytes > LARGEST_TYPE_SIZE || bytes % parts)
        parser_fail(parser, size->span, "this is not a size in bytes that '%s' can have",
                    word.name);
    else
        type->kind = build_integer(parser, (int)bytes / parts, size->span);
    return type;
}

TypeSpec *build_derived_type(Parser *parser, NameRef name, ArgumentList parameters, Span span) {
    TypeSpec *type = new_type(parser, TYPE_DERIVED, span);
    type->derived_name = name.name;
    type->type_parameters = parameters;
    return type;
}

TypeSpec *build_wrapped_type(Parser *parser, NameRef word, TypeSpec *inner, Span span) {
    TypeSpec *type = inner ? inner : new_type(parser, TYPE_ANY, span);
    type->is_class = name_is(word.name, "class") || name_is(word.name, "classis");
    if (type->is_class && inner && inner->category != TYPE_DERIVED)
        parser_fail(parser, inner->span, "CLASS needs a derived type");
    type->span = span;
    return type;
}

// Attributes.

ArraySpec *build_shape(Parser *parser, ExprList dimensions, Span span) {
    ArraySpec *shape = ARENA_NEW(&parser->context->arena, ArraySpec);
    *shape = (ArraySpec){span, .assumed_rank = !dimensions.count, dimensions};
    if (dimensions.count > MAX_RANK)
        parser_fail(parser, span, "an array can have at most %d dimensions", MAX_RANK);
    return shape;
}

AttributeKind attribute_named(const char *word) {
    int kind = 0;
    while (kind < ATTR_COUNT && !name_is(word, attribute_text((AttributeKind)kind)))
        kind++;
    return (AttributeKind)kind;
}

static NameRef word_in(Parser *parser, const Argument *argument) {
    if (!argument->keyword && argument->value->kind == EXPR_NAME)
        return (NameRef){argument->value->name, argument->span};
    parser_fail(parser, argument->span, "expected a name");
    return (NameRef){"", argument->span};
}

static NameRef only_word_in(Parser *parser, NameRef word, ArgumentList arguments) {
    if (arguments.count == 1)
        return word_in(parser, &arguments.items[0]);
    parser_fail(parser, word.span, "'%s' takes one word in parentheses", word.name);
    return (NameRef){"", word.span};
}

static AttributeList one_attribute(Parser *parser, Attribute attribute) {
    AttributeList list = {0};
    if (attribute.kind != ATTR_COUNT)
        VEC_PUSH(&parser->context->arena, &list, attribute);
    return list;
}

static AttributeList cuda_attributes(Parser *parser, ArgumentList words, Span span) {
    AttributeList list = {0};
    if (!words.count)
        parser_fail(parser, span, "'attributes' needs a list in parentheses");
    VEC_EACH (argument, words) {
        NameRef word = word_in(parser, argument);
        AttributeKind kind = attribute_named(word.name);
        if (kind < ATTR_CONSTANT || kind > ATTR_GRID_GLOBAL)
            parser_fail(parser, word.span, "'%s' is not an attribute of CUDA Fortran", word.name);
        else
            VEC_PUSH(&parser->context->arena, &list, (Attribute){.kind = kind, .span = span});
    }
    return list;
}

AttributeList build_attribute(Parser *parser, NameRef word, ArgumentList arguments, Span span) {
    if (name_is(word.name, "attributes"))
        return cuda_attributes(parser, arguments, span);
    if (name_is(word.name, "intent")) {
        NameRef intent = only_word_in(parser, word, arguments);
        build_expect_word(parser, intent, "in out inout");
        word.name = arena_format(&parser->context->arena, "intent(%s)", intent.name);
        arguments = (ArgumentList){0};
    }
    AttributeKind kind = attribute_named(word.name);
    bool needs_arguments = kind == ATTR_BIND || kind == ATTR_EXTENDS ||
                           kind == ATTR_LAUNCH_BOUNDS || kind == ATTR_CLUSTER_DIMS;
    if (kind == ATTR_COUNT)
        parser_fail(parser, word.span, "unknown attribute '%s'", word.name);
    else if (kind == ATTR_EXTENDS || (kind == ATTR_PASS && arguments.count))
        only_word_in(parser, word, arguments);
    else if (needs_arguments != (arguments.count > 0))
        parser_fail(parser, word.span, "'%s' %s list in parentheses", word.name,
                    needs_arguments ? "needs a" : "takes no");
    else if (kind == ATTR_BIND && arguments.count)
        build_expect_word(parser, word_in(parser, &arguments.items[0]), "c");
    return one_attribute(parser, (Attribute){kind, span, .arguments = arguments});
}

AttributeList build_dimension(Parser *parser, ArraySpec *shape, Span span) {
    return one_attribute(parser, (Attribute){ATTR_DIMENSION, span, .shape = shape});
}

AttributeList build_more_attributes(Parser *parser, AttributeList list, AttributeList more) {
    VEC_EACH (attribute, more)
        VEC_PUSH(&parser->context->arena, &list, *attribute);
    return list;
}

// Names in lists.

static bool is_defined_operator(const char *name) {
    static const char opening[] = "operator(.";
    if (strncmp(name, opening, strlen(opening)) != 0)
        return false;
    name += strlen(opening);
    size_t letters = strspn(name, "abcdefghijklmnopqrstuvwxyz");
    return letters && !strcmp(name + letters, ".)");
}

NameRef build_generic_name(Parser *parser, NameRef written) {
    static const struct {
        const char *name;
        Operator op;
    } synonyms[] = {
        {"operator(.eq.)", OP_EQ},    {"operator(.ne.)", OP_NE}, {"operator(.lt.)", OP_LT},
        {"operator(.le.)", OP_LE},    {"operator(.gt.)", OP_GT}, {"operator(.ge.)", OP_GE},
        {"operator(.xor.)", OP_NEQV},
    };
    static const char *const others[] = {"assignment(=)", "read(formatted)", "read(unformatted)",
                                         "write(formatted)", "write(unformatted)"};
    Context *context = parser->context;
    for (int i = 0; i < COUNT_OF(synonyms); i++)
        if (name_is(written.name, synonyms[i].name))
            written.name = operator_generic_name(context, operator_text(synonyms[i].op));
    bool is_valid = is_defined_operator(written.name);
    for (int i = 0; i < COUNT_OF(others); i++)
        is_valid |= name_is(written.name, others[i]);
    for (int op = OP_ADD; op <= OP_GE && !is_valid; op++)
        is_valid = written.name == operator_generic_name(context, operator_text((Operator)op));
    if (!is_valid)
        parser_fail(parser, written.span, "'%s' is not a generic specification", written.name);
    return written;
}

NameRef build_block_name(Parser *parser, NameRef name, Span span) {
    Context *context = parser->context;
    return (NameRef){context_name(context, arena_format(&context->arena, "/%s/", name.name)), span};
}

// Statements.

static void check_attribute_statement(Parser *parser, const Declaration *declaration) {
    const Attribute *attribute = &declaration->attributes.items[0];
    AttributeKind kind = attribute->kind;
    if (!declaration->entities.count && kind != ATTR_PUBLIC && kind != ATTR_PRIVATE &&
        kind != ATTR_SAVE && kind != ATTR_SEQUENCE)
        parser_fail(parser, attribute->span, "this statement needs a list of names");
    VEC_EACH (entity, declaration->entities)
        if (kind == ATTR_DIMENSION && !entity->shape)
            parser_fail(parser, entity->span, "'%s' needs bounds", entity->name.name);
        else if (kind != ATTR_PARAMETER && (entity->initializer || entity->old_style_values.count))
            parser_fail(parser, entity->span, "this statement cannot give '%s' a value",
                        entity->name.name);
}

Stmt *build_declaration(Parser *parser, Declaration declaration) {
    const AttributeSet of_procedures =
        ATTR_BIT(ELEMENTAL) | ATTR_BIT(IMPURE) | ATTR_BIT(MODULE) | ATTR_BIT(NON_RECURSIVE) |
        ATTR_BIT(PURE) | ATTR_BIT(RECURSIVE) | ATTR_BIT(HOST) | ATTR_BIT(GLOBAL) |
        ATTR_BIT(GRID_GLOBAL) | ATTR_BIT(LAUNCH_BOUNDS) | ATTR_BIT(CLUSTER_DIMS);
    VEC_EACH (attribute, declaration.attributes)
        if (of_procedures >> (unsigned)attribute->kind & 1U)
            parser_fail(parser, attribute->span, "'%s' belongs in the heading of a procedure",
                        attribute_text(attribute->kind));
    if (!declaration.type && !declaration.is_procedure && declaration.attributes.count)
        check_attribute_statement(parser, &declaration);
    return BUILD_STMT(parser, STMT_DECLARATION, .declaration = declaration);
}

Stmt *build_use(Parser *parser, NameRef nature, NameRef module) {
    if (nature.name)
        build_expect_word(parser, nature, "intrinsic non_intrinsic");
    return BUILD_STMT(parser, STMT_USE,
                      .use = {.module = module,
                              .intrinsic = name_is(nature.name, "intrinsic"),
                              .non_intrinsic = name_is(nature.name, "non_intrinsic")});
}

Stmt *build_implicit_none(Parser *parser, NameRefList specifiers) {
    VEC_EACH (specifier, specifiers)
        build_expect_word(parser, *specifier, "type external");
    return BUILD_STMT(parser, STMT_IMPLICIT, .label = 0);
}

Stmt *build_implicit_letters(Parser *parser, Stmt *letters, NameRef first, NameRef last) {
    if (!letters)
        letters = BUILD_STMT(parser, STMT_IMPLICIT, .label = 0);
    if (first.name[1] || last.name[1] || first.name[0] < 'a' || first.name[0] > last.name[0])
        parser_fail(parser, first.span, "expected a letter, or two in alphabetical order");
    VEC_PUSH(&parser->context->arena, &letters->implicit_rules,
             (ImplicitRule){NULL, first.name[0], last.name[0]});
    return letters;
}

Stmt *build_implicit_type(Parser *parser, Stmt *stmt, TypeSpec *type, const Stmt *letters) {
    if (!stmt)
        stmt = BUILD_STMT(parser, STMT_IMPLICIT, .label = 0);
    VEC_EACH (rule, letters->implicit_rules)
        VEC_PUSH(&parser->context->arena, &stmt->implicit_rules,
                 (ImplicitRule){type, rule->first, rule->last});
    return stmt;
}

Stmt *build_ignored(Parser *parser, Stmt *stmt, NameRef letters, NameRef name) {
    static const char known[] = "tkrdmcpa";
    Arena *arena = &parser->context->arena;
    if (!stmt)
        stmt = BUILD_STMT(parser, STMT_IGNORE_TKR, .label = 0);
    if (letters.name && letters.name[strspn(letters.name, known)])
        parser_fail(parser, letters.span, "IGNORE_TKR takes letters among '%s'", known);
    VEC_PUSH(arena, &stmt->ignore_tkr.letters, letters.name ? letters.name : "");
    if (name.name)
        VEC_PUSH(arena, &stmt->ignore_tkr.names, name);
    return stmt;
}

// Program units.

Unit *build_unit(Parser *parser, Unit unit) {
    Unit *copy = ARENA_NEW(&parser->context->arena, Unit);
    *copy = unit;
    copy->header = parser->text;
    return copy;
}

Unit *build_prefixed(Parser *parser, const Unit *before, Unit *unit) {
    if (before->result_type && unit->result_type)
        parser_fail(parser, unit->result_type->span, "this function already has a type");
    if (before->result_type && unit->kind == UNIT_SUBROUTINE)
        parser_fail(parser, before->result_type->span, "a subroutine cannot have a type");
    if (before->result_type)
        unit->result_type = before->result_type;
    unit->prefixes = build_more_attributes(parser, before->prefixes, unit->prefixes);
    return unit;
}

Unit *build_suffix(Parser *parser, Unit *unit, NameRef word, ArgumentList arguments, Span span) {
    bool wants_result = unit->kind == UNIT_FUNCTION && !unit->result.name;
    build_expect_word(parser, word, wants_result ? "result bind" : "bind");
    if (name_is(word.name, "result"))
        unit->result = only_word_in(parser, word, arguments);
    else
        unit->prefixes = build_more_attributes(parser, unit->prefixes,
                                               build_attribute(parser, word, arguments, span));
    return unit;
}
