// Reads the classified tokens of a statement that did not parse, and writes its text again without
// the slips that it finds there: `real(8), a, b,` becomes `real(8)  a, b `. The caller keeps the
// new text only if it parses, so no valid statement is changed and no error is reworded.
#include "frontend/parse/build.h"
#include "frontend/parse/grammar.h"
#include "frontend/parse/lines.h"
#include "frontend/parse/slips.h"

#include <string.h>

// What stands for each token, and before it; NULL for no change.
typedef struct Change {
    const char *before, *instead;
} Change;

typedef struct Speller {
    const Parser *parser;
    const Token *tokens;
    int end; // the index of the token that ends the statement
    Change *changes;
    bool has_changed;
    Respelling result;
} Speller;

static Change *change(Speller *speller, int at, Extension extension) {
    if (!speller->has_changed)
        speller->result = (Respelling){NULL, extension, speller->tokens[at].span.location};
    speller->has_changed = true;
    return &speller->changes[at];
}

static int kind_at(const Speller *speller, int at) {
    return speller->tokens[at < speller->end ? at : speller->end].kind;
}

static int after_group(const Speller *speller, int at) {
    return kind_at(speller, at) == '(' ? speller->tokens[at].after : at;
}

static bool names_attribute(const Token *token) {
    return token->kind == TOKEN_NAME &&
           (attribute_named(token->name) != ATTR_COUNT || name_is(token->name, "intent"));
}

// A comma at the end of a line of fixed form may be all that is left of a longer list.
static void drop_stray_commas(Speller *speller) {
    bool may_trail = !speller->parser->context->options.fixed_form;
    for (int at = 0, previous = 0; at < speller->end; at = speller->tokens[at].after) {
        int next = kind_at(speller, at + 1);
        if (kind_at(speller, at) == ',' &&
            (previous == TOKEN_COLONS || previous == ':' || next == ',' || next == TOKEN_COLONS ||
             (may_trail && next == TOKEN_END_OF_STATEMENT)))
            change(speller, at, EXTENSION_STRAY_COMMA)->instead = "";
        previous = kind_at(speller, at);
    }
}

// The classifier hides the one of `character*8, name`.
static bool is_comma(const Speller *speller, int at) {
    return at < speller->end && speller->parser->text->text[speller->tokens[at].span.begin] == ',';
}

// Fixed form reads `real, save x` as `real, savex`.
static bool may_hide_attribute(const Speller *speller, const Token *token) {
    if (!speller->parser->context->options.fixed_form || token->kind != TOKEN_NAME)
        return false;
    for (int kind = 0; kind < ATTR_COUNT; kind++)
        if (text_after(token->name, attribute_text((AttributeKind)kind)))
            return true;
    return false;
}

// With no `::`, a comma after the type starts either attributes or the names.
static void mend_after_type(Speller *speller) {
    for (int at = 0; at < speller->end; at = speller->tokens[at].after)
        if (kind_at(speller, at) == TOKEN_COLONS)
            return;
    int comma = speller->tokens[0].after;
    comma = kind_at(speller, comma) == '*' ? speller->tokens[comma + 1].after
                                           : after_group(speller, comma);
    if (!is_comma(speller, comma))
        return;
    int at = comma;
    while (is_comma(speller, at) && names_attribute(&speller->tokens[at + 1]))
        at = after_group(speller, at + 2);
    if (at == comma && !may_hide_attribute(speller, &speller->tokens[at + 1]))
        change(speller, at, EXTENSION_STRAY_COMMA)->instead = "";
    else if (at != comma && kind_at(speller, at) == TOKEN_NAME)
        change(speller, at, EXTENSION_MISSING_COLONS)->before = " :: ";
}

// `attributes(value) :: n`
static void unwrap_attributes(Speller *speller) {
    for (int at = 0; at < speller->end; at = speller->tokens[at].after) {
        if (!name_is(speller->tokens[at].name, "attributes") || kind_at(speller, at + 1) != '(' ||
            !names_attribute(&speller->tokens[at + 2]))
            continue;
        int close = speller->tokens[at + 1].after - 1;
        AttributeKind kind = attribute_named(speller->tokens[at + 2].name);
        if ((kind >= ATTR_CONSTANT && kind <= ATTR_CLUSTER_DIMS) || kind_at(speller, close) != ')')
            continue;
        change(speller, at, EXTENSION_WRAPPED_ATTRIBUTE)->instead = "";
        speller->changes[at + 1].instead = speller->changes[close].instead = "";
    }
}

// `program p()` and `real function f`
static void mend_heading(Speller *speller) {
    int end = speller->end;
    if (kind_at(speller, 0) == TOKEN_PROGRAM && end == 4 && kind_at(speller, 2) == '(' &&
        kind_at(speller, 3) == ')')
        change(speller, 2, EXTENSION_HEADING_PARENTHESES)->instead = speller->changes[3].instead =
            "";
    else if (end >= 2 && kind_at(speller, end - 2) == TOKEN_FUNCTION)
        change(speller, end, EXTENSION_HEADING_PARENTHESES)->before = "()";
}

// Also after a one-line IF.
static void mend_input_output(Speller *speller) {
    int at = kind_at(speller, 0) == TOKEN_IF ? after_group(speller, 1) : 0;
    int kind = kind_at(speller, at), next = kind_at(speller, at + 1);
    bool has_format = next == '*' || next == TOKEN_INTEGER || next == TOKEN_STRING;
    if (kind == TOKEN_IO || kind == TOKEN_IO_WITH_FORMAT)
        drop_stray_commas(speller);
    else if (has_format && kind == TOKEN_TYPE)
        change(speller, at, EXTENSION_TYPE_AND_ACCEPT)->instead = "print";
    else if (has_format && name_is(speller->tokens[at].name, "accept"))
        change(speller, at, EXTENSION_TYPE_AND_ACCEPT)->instead = "read";
}

static void mend_not_equal(Speller *speller) {
    for (int at = 0; at < speller->end; at++)
        if (kind_at(speller, at) == TOKEN_LT && kind_at(speller, at + 1) == TOKEN_GT) {
            change(speller, at, EXTENSION_NOT_EQUAL)->instead = "/=";
            speller->changes[at + 1].instead = "";
        }
}

// Blanks fill what is taken out, so that the rest keeps its columns.
static StatementText *changed_text(const Speller *speller) {
    Arena *arena = &speller->parser->context->arena;
    const StatementText *old = speller->parser->text;
    TextBuilder builder = {.bytes.arena = arena};
    int copied = 0;
    for (int at = 0; at <= speller->end; at++) {
        Change each = speller->changes[at];
        Span span = speller->tokens[at].span;
        if (!each.before && !each.instead)
            continue;
        if (copied < span.begin)
            text_add_slice(&builder, old, copied, span.begin);
        copied = each.instead ? span.end : span.begin;
        const char *added =
            arena_format(arena, "%-*s", copied - span.begin, each.instead ?: each.before);
        text_add(&builder, added, (int)strlen(added), span.location, true);
    }
    if (copied < old->length)
        text_add_slice(&builder, old, copied, old->length);
    return text_copy(arena, &builder.text, 0, builder.text.length);
}

Respelling respell_statement(const Parser *parser) {
    if (parser->text->kind != TEXT_STATEMENT)
        return (Respelling){0};
    Speller speller = {parser, parser->tokens.items, parser->tokens.count - 1,
                       .changes =
                           ARENA_ARRAY(&parser->context->arena, Change, parser->tokens.count)};
    if (parser->statement.role == ROLE_SPECIFICATION) {
        if (kind_at(&speller, 0) == TOKEN_TYPE_WORD || kind_at(&speller, 0) == TOKEN_DERIVED_WORD)
            mend_after_type(&speller);
        unwrap_attributes(&speller);
        drop_stray_commas(&speller);
    } else {
        mend_heading(&speller);
        mend_input_output(&speller);
    }
    mend_not_equal(&speller);
    if (speller.has_changed)
        speller.result.text = changed_text(&speller);
    return speller.result;
}
