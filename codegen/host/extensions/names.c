// Names that gfortran refuses: one of more than 63 characters, and a procedure's, a generic's
// or a type's that is also its module's. Each is given another wherever it stands, which changes no
// meaning. So is a variable's that is also a used module's, but only within its program unit,
// and likewise the result of a function that has no RESULT and calls itself.
#include "codegen/host/extensions/calls/loose_calls.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NAME = 63 };
#define LOCAL_MARK "!cuf__local "
#define KEPT_MARK "cuf__kept_" // before a name that is not to be replaced

static Map find_namesakes(Lowering *lowering, const Program *program) {
    Map namesakes = {0};
    VEC_EACH (entry, program->modules.entries) {
        const Scope *module = entry->value;
        const Symbol *symbol = module->name ? scope_find_local(module, module->name) : NULL;
        if (symbol && (symbol->kind == SYMBOL_PROCEDURE || symbol->kind == SYMBOL_GENERIC ||
                       symbol->kind == SYMBOL_TYPE))
            map_put(lowering->arena, &namesakes, module->name, (void *)module);
    }
    return namesakes;
}

// Whether the unit's USE statements reach a module of that name.
static bool uses_module(Lowering *lowering, const Unit *unit, Name name, Map *seen) {
    for (int i = 0; unit && i < unit->first_executable; i++) {
        const Stmt *stmt = unit->statements.items[i];
        if (stmt->kind != STMT_USE || map_get(seen, stmt))
            continue;
        map_put(lowering->arena, seen, stmt, seen);
        if (stmt->use.module.name == name ||
            (!stmt->use.only && stmt->use.scope &&
             uses_module(lowering, stmt->use.scope->unit, name, seen)))
            return true;
    }
    return false;
}

static bool has_namelist(const Unit *unit) {
    VEC_EACH (stmt, unit->statements)
        if ((*stmt)->kind == STMT_NAMELIST)
            return true;
    return false;
}

// A comment before the unit turns the replacement on, and the same one after it turns it off.
static void mark_local(Lowering *lowering, const Unit *unit, const Symbol *symbol) {
    Edits *edits = &lowering->edits;
    LineList *ends[] = {&edits_of(edits, unit->header)->before, &edits_of(edits, unit->end)->after};
    for (int i = 0; i < COUNT_OF(ends); i++)
        lowering_add(lowering, ends[i], symbol->location, LOCAL_MARK "%s", symbol->name);
}

// A namelist would show the new name.
void mark_module_namesakes(Lowering *lowering, const Unit *unit) {
    if (!unit->header || unit->scope->kind == SCOPE_MODULE || has_namelist(unit))
        return;
    VEC_EACH (item, unit->scope->declared) {
        const Symbol *symbol = *item;
        if (symbol->kind != SYMBOL_VARIABLE || symbol->is_result ||
            !map_get(&lowering->program->modules, symbol->name) ||
            !uses_module(lowering, unit, symbol->name, &(Map){0}))
            continue;
        extension_note(lowering->context, EXTENSION_NAMESAKE, symbol->location);
        mark_local(lowering, unit, symbol);
    }
}

void rename_result_for_call(Site *site, const Call *call) {
    Lowering *lowering = site->lowering;
    const Procedure *callee = call->procedure ? call->procedure->procedure : NULL;
    if (!callee || !callee->result || call->form != CALL_BY_NAME || call->generic ||
        callee->is_statement_function || callee->symbol != call->procedure ||
        callee->result->name != callee->symbol->name ||
        scope_find(lowering->scope, callee->symbol->name) != callee->result)
        return;
    Name name = callee->symbol->name;
    site_replace(site, call->name_span, KEPT_MARK "%s", name);
    Frame *frame = lowering->frame;
    while (frame->scope != callee->scope)
        frame = frame->outer;
    if (map_get(&frame->added, callee))
        return;
    map_put(lowering->arena, &frame->added, callee, frame);
    const Unit *unit = callee->unit;
    Site header = site_at(lowering, unit->header, unit->name.span.location);
    Site end = site_at(lowering, unit->end, unit->name.span.location);
    Span rest = span_between(unit->name.span.begin, unit->header->length);
    site_replace(&header, rest, KEPT_MARK "%s result(%s)",
                 edits_read(&lowering->edits, unit->header, rest), name);
    site_replace(&end, span_between(0, unit->end->length), "end function");
    mark_local(lowering, unit, callee->result);
}

// Not a component's name, nor an argument's keyword, unless we have declared the callee in place.
static bool may_name_variable(const char *line, const char *word, size_t length, int depth) {
    const char *before = word, *after = word + length + strspn(word + length, " \t");
    while (before > line && isblank((unsigned char)before[-1]))
        before--;
    if (depth == 1 && text_after(line, "call cuf__launch("))
        depth = 0;
    return (before == line || before[-1] != '%') &&
           !(depth && after[0] == '=' && after[1] != '=' && after[1] != '>');
}

// From the words of the line before it.
static bool names_module(const char *line, const char *word) {
    static const char *const openings[] = {"module", "endmodule",           "use",
                                           "use::",  "use,non_intrinsic::", "submodule("};
    char before[32];
    size_t length = 0;
    for (const char *c = line; c < word && length + 1 < sizeof before; c++)
        if (!isblank((unsigned char)*c))
            before[length++] = *c;
    before[length] = '\0';
    for (int i = 0; i < COUNT_OF(openings); i++)
        if (strcasecmp(before, openings[i]) == 0)
            return true;
    return false;
}

void replace_refused_names(Lowering *lowering, const Program *program, const char *text,
                           Buffer *out) {
    Map namesakes = find_namesakes(lowering, program), locals = {0};
    int depth = 0;
    const char *line = text, *copied = text;
    char quote = 0;
    for (const char *c = text; *c;) {
        size_t length = 1;
        if (c == line && *c == '#') {
            length = strcspn(c, "\n");
        } else if (c == line && text_after(c, LOCAL_MARK)) {
            length = strcspn(c, "\n");
            size_t mark = strlen(LOCAL_MARK);
            Name name = context_name_of(lowering->context, c + mark, length - mark);
            map_put(lowering->arena, &locals, name, map_get(&locals, name) ? NULL : &locals);
        } else if (*c == '\n') {
            depth = *line == '#' || (c > text && c[-1] == '&') ? depth : 0;
            line = c + 1;
            quote = c > text && (c[-1] == '&' || c[-1] == '"') ? quote : 0;
        } else if (quote || *c == '"' || *c == '\'') {
            quote = !quote ? *c : *c == quote ? 0 : quote;
        } else if (*c == '(' || *c == ')') {
            depth += *c == '(' ? 1 : -1;
        } else if (text_after(c, KEPT_MARK)) {
            buffer_add(out, copied, c - copied);
            copied = c + strlen(KEPT_MARK);
            while (is_name_character(c[length]))
                length++;
        } else if (isalpha((unsigned char)*c)) {
            while (is_name_character(c[length]))
                length++;
            Name name = length > LONGEST_NAME || namesakes.entries.count || locals.entries.count
                            ? context_name_of(lowering->context, c, length)
                            : NULL;
            bool is_local =
                name && map_get(&locals, name) && may_name_variable(line, c, length, depth);
            if (name && (length > LONGEST_NAME || map_get(&namesakes, name) || is_local) &&
                !names_module(line, c)) {
                extension_note(lowering->context, EXTENSION_REFUSED_NAME, NOWHERE);
                buffer_add(out, copied, c - copied);
                buffer_add_text(out, lowering_name_for(lowering, "name", &(Scope){0}, name));
                copied = c + length;
            }
        }
        c += length;
    }
    buffer_add_text(out, copied);
}
