#include "frontend/sema/openacc.h"

#include "frontend/sema/host_data.h"
#include "frontend/support/diagnostics.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SENTINEL_LENGTH = sizeof "!$acc" - 1 };

// A name outside character constants and comments.
typedef struct Word {
    Name name;
    Location location;
    int depth;          // of parentheses
    char before, after; // the nearest characters that are not blanks
    bool is_after_equals;
} Word;

// A statement, or a directive with its continuation lines.
typedef struct Item {
    const StatementText *text;
    bool is_acc, is_omp;
    VEC(Word) words;
    int depth;
    bool has_equals; // outside parentheses
} Item;

typedef struct Survey {
    Context *context;
    const Program *program;
    VEC(Item) items;
    bool launches, uses_module, has_warned;
} Survey;

static bool is_among(Name name, const char *words) {
    size_t length = name ? strlen(name) : 0;
    for (const char *at = words; length && (at = strstr(at, name)); at += length)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

static Name word_at(const Item *item, int index) {
    return index < item->words.count ? item->words.items[index].name : NULL;
}

// ---- Reading ----

// Returns whether the line ends with an ampersand.
static bool read_words(Context *context, Item *item, const StatementText *text, int start) {
    char before = 0, quote = 0;
    for (const char *at = text->text + start; *at && (quote || *at != '!'); at++) {
        if (quote || *at == '"' || *at == '\'') {
            quote = (char)(!quote ? *at : *at == quote ? 0 : quote);
        } else if (isalnum((unsigned char)*at)) {
            size_t length = 1;
            while (isalnum((unsigned char)at[length]) || at[length] == '_')
                length++;
            Word word = {.name = context_name_of(context, at, length),
                         .location = statement_text_location(text, (int)(at - text->text)),
                         .depth = item->depth,
                         .before = before,
                         .after = at[length + strspn(at + length, " \t")],
                         .is_after_equals = item->has_equals};
            VEC_PUSH(&context->arena, &item->words, word);
            at += length - 1;
        }
        item->depth += quote ? 0 : (*at == '(') - (*at == ')');
        item->has_equals |= !quote && *at == '=' && !item->depth;
        before = (char)(isblank((unsigned char)*at) ? before : *at);
    }
    return before == '&';
}

static void read_items(Survey *survey, StatementTextList texts) {
    bool continues = false;
    VEC_EACH (each, texts) {
        const StatementText *text = *each;
        int indent = (int)strspn(text->text, " \t");
        bool is_line = text->kind == TEXT_HOST_DIRECTIVE;
        Item item = {
            .text = text,
            .is_acc = is_line && !strncasecmp(text->text + indent, "!$acc", SENTINEL_LENGTH),
            .is_omp = is_line && !strncasecmp(text->text + indent, "!$omp", SENTINEL_LENGTH)};
        survey->launches |= text->kind == TEXT_CUF_DIRECTIVE || strstr(text->text, "<<<");
        if (!item.is_acc && !item.is_omp && text->kind != TEXT_STATEMENT)
            continue;
        if (!is_line || !continues)
            VEC_PUSH(&survey->context->arena, &survey->items, item);
        continues = read_words(survey->context, &VEC_LAST(survey->items), text,
                               is_line ? indent + SENTINEL_LENGTH : 0);
    }
}

// ---- Compute regions ----

static bool opens_region(const Item *item) {
    return item->is_acc && is_among(word_at(item, 0), "parallel kernels serial");
}

// The index of the word DO, or -1.
static int opens_loop(const Item *item) {
    int first = item->words.count && item->words.items[0].after == ':';
    bool is_do =
        item->text->kind == TEXT_STATEMENT && is_among(word_at(item, first), "do") &&
        !strchr("=(%", item->words.items[first].after ? item->words.items[first].after : ' ');
    return is_do ? first : -1;
}

static bool is_end(const Item *item, const char *of) {
    Name first = word_at(item, 0);
    return first && !item->has_equals && strncmp(first, "end", strlen("end")) == 0 &&
           is_among(first[strlen("end")] ? first + strlen("end") : word_at(item, 1), of);
}

static int last_of_loop(const Survey *survey, int first) {
    const Item *items = survey->items.items;
    Name label = word_at(&items[first], opens_loop(&items[first]) + 1);
    long number = label && isdigit((unsigned char)*label) ? strtol(label, NULL, 10) : 0;
    for (int i = first + 1; i < survey->items.count; i++) {
        if (!number && opens_loop(&items[i]) >= 0)
            i = last_of_loop(survey, i);
        else if (number ? items[i].text->label == number
                        : items[i].text->kind == TEXT_STATEMENT && is_end(&items[i], "do"))
            return i;
    }
    return survey->items.count - 1;
}

static int last_of_region(const Survey *survey, int first) {
    const Item *items = survey->items.items;
    bool is_one_loop = is_among(word_at(&items[first], 1), "loop");
    for (int i = first + 1; i < survey->items.count; i++) {
        if (is_one_loop && opens_loop(&items[i]) >= 0)
            return last_of_loop(survey, i);
        if (items[i].is_acc && is_end(&items[i], word_at(&items[first], 0)))
            return i;
    }
    return first;
}

static const Scope *scope_around(UnitList units, int index, const Scope *outer) {
    VEC_EACH (unit, units)
        if (index <= (*unit)->end->index)
            return (*unit)->header && index < (*unit)->header->index
                       ? outer
                       : scope_around((*unit)->contained, index, (*unit)->scope);
    return outer;
}

// Managed data counts, since a compute region would have waited for earlier kernels.
static const Symbol *device_data_in(const Survey *survey, const Item *item, const Word **found) {
    const Scope *scope = scope_around(survey->program->source->units, item->text->index, NULL);
    const Symbol **latest =
        ARENA_ARRAY(&survey->context->arena, const Symbol *, item->text->length + 1);
    VEC_EACH (word, item->words) {
        int depth = word->depth < 0 ? 0 : word->depth;
        const Symbol *symbol = scope && word->before != '%' ? scope_find(scope, word->name) : NULL;
        if (word->before == '%' && latest[depth])
            for (const DerivedType *type = latest[depth]->type.derived; type && !symbol;
                 type = type->parent)
                symbol = derived_find_own_component(type, word->name);
        latest[depth] = symbol;
        *found = word;
        if (!symbol || (symbol->kind != SYMBOL_VARIABLE && symbol->kind != SYMBOL_COMPONENT))
            continue;
        bool is_managed_by_option =
            survey->context->options.managed && survey->launches && SYMBOL_HAS(symbol, ALLOCATABLE);
        if (host_symbol_memory(symbol) >= MEMORY_MANAGED || is_managed_by_option)
            return symbol;
    }
    return NULL;
}

static void check_device_data(const Survey *survey, int first, int last) {
    for (int i = first + 1; survey->program && i <= last; i++) {
        const Item *item = &survey->items.items[i];
        const Word *word;
        if (item->text->kind != TEXT_STATEMENT || !device_data_in(survey, item, &word))
            continue;
        diag_unsupported(survey->context, word->location,
                         "an OpenACC compute region that uses '%s', which is the device's data",
                         word->name);
        diag_note(survey->context, survey->items.items[first].words.items[0].location,
                  "this region would run on the host; use '!$cuf kernel do'");
        return;
    }
}

static const Word *next_mention(const Item *item, Name name, bool only_reads) {
    bool prints = is_among(word_at(item, 0), "print write") && !item->has_equals;
    VEC_EACH (word, item->words)
        if (item->text->kind == TEXT_STATEMENT && word->name == name && word->before != '%' &&
            (!only_reads || word->is_after_equals || prints))
            return word;
    return NULL;
}

// The original of a private variable keeps its value, but here the region works on the original.
static void check_private(const Survey *survey, const Word *variable, int first, int last) {
    const Item *items = survey->items.items;
    bool is_assigned = false;
    for (int i = first; i <= last; i++) {
        const Word *word = next_mention(&items[i], variable->name, false);
        is_assigned |= word && items[i].has_equals && !word->is_after_equals && !word->depth;
    }
    for (int i = last + 1; is_assigned && i < survey->items.count; i++) {
        Name start = word_at(&items[i], 0);
        if (is_end(&items[i], "subroutine function program procedure") ||
            (items[i].words.count == 1 && is_among(start, "contains end")))
            return;
        const Word *read = next_mention(&items[i], variable->name, true);
        if (read) {
            diag_unsupported(survey->context, variable->location,
                             "an OpenACC private copy of '%s', whose own value is used later",
                             variable->name);
            diag_note(survey->context, read->location,
                      "this would see the region's last value; give the copy another name");
        }
        if (next_mention(&items[i], variable->name, false))
            return;
    }
}

static void check_region(Survey *survey, int first) {
    int last = last_of_region(survey, first);
    if (!survey->has_warned)
        diag_warning(survey->context, survey->items.items[first].words.items[0].location,
                     "OpenACC is not compiled for the GPU; this file's regions run on the host");
    survey->has_warned = true;
    check_device_data(survey, first, last);
    for (int i = first; i <= last; i++) {
        Name clause = NULL;
        VEC_EACH (word, survey->items.items[i].words) {
            clause = word->depth ? clause : word->name;
            if (survey->items.items[i].is_acc && word->depth == 1 &&
                is_among(clause, "private firstprivate"))
                check_private(survey, word, i, last);
        }
    }
}

// ---- Device addresses ----

static void check_clauses(const Survey *survey, const Item *item) {
    VEC_EACH (word, item->words)
        if (!word->depth &&
            is_among(word->name, "use_device deviceptr use_device_ptr use_device_addr "
                                 "is_device_ptr has_device_addr bind") &&
            (item->is_acc || !is_among(word->name, "bind"))) {
            const char *model = item->is_acc ? "OpenACC" : "OpenMP";
            diag_unsupported(survey->context, word->location, "%s's '%s'", model, word->name);
            diag_note(survey->context, NOWHERE,
                      "%s keeps no data or code on the GPU here; declare the data 'device'", model);
        }
}

static void check_routines(Survey *survey, const Item *item) {
    bool is_use = is_among(word_at(item, 0), "use") && !item->has_equals;
    VEC_EACH (word, item->words) {
        survey->uses_module |= is_use && is_among(word->name, "openacc");
        bool is_called =
            word->after == '(' || (word != item->words.items && is_among(word[-1].name, "call"));
        if (!survey->uses_module || !is_called || word->before == '%' ||
            strncmp(word->name, "acc_", strlen("acc_")) != 0)
            continue;
        const Scope *scope =
            survey->program ? scope_around(survey->program->source->units, item->text->index, NULL)
                            : NULL;
        const Symbol *symbol = scope ? scope_find(scope, word->name) : NULL;
        static const char *const families[] = {
            "get_",       "set_",      "init",    "shutdown",   "async_",   "wait",    "on_device",
            "malloc",     "free",      "copy",    "create",     "delete",   "update_", "map_data",
            "unmap_data", "deviceptr", "hostptr", "is_present", "present_", "pcopy",   "pcreate",
            "memcpy_",    "attach",    "detach",  "clear_"};
        for (int i = 0; i < COUNT_OF(families) && !(symbol && symbol->kind == SYMBOL_VARIABLE); i++)
            if (strncmp(word->name + strlen("acc_"), families[i], strlen(families[i])) == 0) {
                diag_unsupported(survey->context, word->location, "the OpenACC routine '%s'",
                                 word->name);
                diag_note(survey->context, NOWHERE,
                          "use cudafor's routines, or put the call under '#ifdef _OPENACC'");
            }
    }
}

void openacc_check(Context *context, StatementTextList texts, const Program *program) {
    const Options *options = &context->options;
    bool has_directives = options->openacc && !options->gfortran_openacc;
    if (!has_directives && !options->openmp_offload)
        return;
    Survey survey = {.context = context, .program = program};
    read_items(&survey, texts);
    for (int i = 0; i < survey.items.count; i++) {
        const Item *item = &survey.items.items[i];
        if (item->is_acc ? has_directives : item->is_omp && options->openmp_offload)
            check_clauses(&survey, item);
        if (has_directives && opens_region(item))
            check_region(&survey, i);
        if (has_directives && item->text->kind == TEXT_STATEMENT)
            check_routines(&survey, item);
    }
}
