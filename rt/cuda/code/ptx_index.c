// The input is PTX as LLVM prints it: a header, and then items, each a declaration or a definition
// of one name. An item opens with a directive in the first column, and runs to the next. The header
// and the tables of line information are items with no name, which every cut has.
//
// A cut marks the wanted items, then those that they name, and so on, and keeps them in their
// order. Only the marked items are read word by word, so a cut costs little in a long text.
#include "rt/cuda/code/ptx_index.h"

#include <stdlib.h>
#include <string.h>

typedef struct Text {
    const char *start;
    size_t length;
} Text;

typedef struct Item {
    Text text, name;
    bool is_external; // it is defined in another text
    bool is_visible;  // to the others
} Item;

// The items are sorted by name, so those with none are first.
struct PtxIndex {
    size_t length;
    bool has_debug_info;
    int count;
    Item items[];
};

// ---- Words ----

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// The locale is the program's, so ctype.h would not do.
static bool starts_name(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

static bool continues_word(char c) {
    return starts_name(c) || (c >= '0' && c <= '9');
}

// Skips comments, directives, registers, numbers and the suffixes of instructions. The result is
// empty if there is no name before `end`.
static Text next_name(const char *at, const char *end) {
    while (at < end) {
        const char *word = at++;
        if (word[0] == '/' && word[1] == '/') {
            at = strchrnul(at, '\n');
        } else if (*word == '.' || *word == '%' || continues_word(*word)) {
            while (continues_word(*at))
                at++;
            if (starts_name(*word))
                return (Text){word, at - word};
        }
    }
    return (Text){end, 0};
}

bool cufrt_ptx_mentions(const char *ptx, const char *name) {
    for (const char *at = ptx; at && (at = strstr(at, name));)
        if (!continues_word(*(at += strlen(name))))
            return true;
    return false;
}

// ---- The index ----

static bool opens_table(const char *line) {
    return line[0] == '\t' && line[1] == '.' &&
           (starts_with(line, "\t.file\t") || starts_with(line, "\t.section\t"));
}

static bool opens_named_item(const char *line) {
    static const char *const directives[] = {".visible ", ".weak ",   ".extern ", ".func ",
                                             ".entry ",   ".global ", ".const ",  ".shared "};
    for (size_t i = 0; *line == '.' && i < sizeof directives / sizeof *directives; i++)
        if (starts_with(line, directives[i]))
            return true;
    return false;
}

// A function's result comes before its name, in brackets.
static Item named_item(const char *line, const char *end) {
    Text name = next_name(line, end);
    if (memchr(line, '(', name.start - line))
        name = next_name(strchrnul(name.start, ')'), end);
    return (Item){.text.start = line,
                  .name = name,
                  .is_external = starts_with(line, ".extern "),
                  .is_visible = starts_with(line, ".visible ") || starts_with(line, ".weak ")};
}

static int compare_texts(Text a, Text b) {
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    return a.length ? memcmp(a.start, b.start, a.length) : 0;
}

static int compare_names(const void *a, const void *b) {
    return compare_texts(((const Item *)a)->name, ((const Item *)b)->name);
}

// Frees the index if it cannot grow.
static PtxIndex *add_item(PtxIndex *index, int *capacity, Item item) {
    if (index->count == *capacity) {
        *capacity = (2 * *capacity) + 64;
        PtxIndex *longer = realloc(index, sizeof *index + (*capacity * sizeof item));
        if (!longer) {
            free(index);
            return NULL;
        }
        index = longer;
    }
    index->items[index->count++] = item;
    return index;
}

PtxIndex *cufrt_index_ptx(const char *ptx) {
    int capacity = 0;
    PtxIndex *index = calloc(1, sizeof *index);
    index = index ? add_item(index, &capacity, (Item){.text.start = ptx}) : NULL;
    const char *line = ptx;
    for (const char *end; index && *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        if (opens_table(line)) {
            index->has_debug_info |= starts_with(line, "\t.section\t.debug_info");
            index = add_item(index, &capacity, (Item){.text.start = line});
        } else if (opens_named_item(line)) {
            index = add_item(index, &capacity, named_item(line, end));
        }
    }
    if (!index)
        return NULL;
    index->length = line - ptx;
    for (int i = 0; i < index->count; i++) {
        Text *text = &index->items[i].text;
        text->length = (i + 1 < index->count ? index->items[i + 1].text.start : line) - text->start;
    }
    qsort(index->items, index->count, sizeof *index->items, compare_names);
    return index;
}

bool cufrt_can_cut_ptx(const PtxIndex *index) {
    return !index->has_debug_info;
}

size_t cufrt_ptx_length(const PtxIndex *index) {
    return index->length;
}

// The first item whose name is not less. A function that is declared and then defined has two.
static int first_with(const PtxIndex *index, Text name) {
    int low = 0;
    for (int high = index->count; low < high;) {
        int middle = low + ((high - low) / 2);
        if (compare_texts(index->items[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_name(const PtxIndex *index, int i, Text name) {
    return i < index->count && compare_texts(index->items[i].name, name) == 0;
}

size_t cufrt_entry_length(const PtxIndex *index, const char *entry) {
    Text name = {entry, strlen(entry)};
    int i = first_with(index, name);
    return has_name(index, i, name) ? index->items[i].text.length : 0;
}

// ---- Cutting ----

// Of one text.
typedef struct Cut {
    const PtxIndex *index;
    bool *is_marked; // for each item
    Item *marked;
    int marked_count, followed_count;
} Cut;

static void mark(Cut *cut, Text name, bool is_from_outside) {
    const PtxIndex *index = cut->index;
    for (int i = first_with(index, name); has_name(index, i, name); i++)
        if (!cut->is_marked[i] && (!is_from_outside || index->items[i].is_visible)) {
            cut->is_marked[i] = true;
            cut->marked[cut->marked_count++] = index->items[i];
        }
}

// Marks what the marked items of `cut` name. Returns whether it had any left to follow.
static bool follow(Cut *cut, Cut *all, int count) {
    bool had_any = cut->followed_count < cut->marked_count;
    while (cut->followed_count < cut->marked_count) {
        Item item = cut->marked[cut->followed_count++];
        const char *end = item.text.start + item.text.length;
        for (Text name = item.name; name.length; name = next_name(name.start + name.length, end))
            mark(cut, name, false);
        for (int i = 0; item.is_external && i < count; i++)
            mark(&all[i], item.name, true);
    }
    return had_any;
}

static int compare_places(const void *a, const void *b) {
    const char *left = ((const Item *)a)->text.start, *right = ((const Item *)b)->text.start;
    return (left > right) - (left < right);
}

static char *join(const Cut *cut) {
    qsort(cut->marked, cut->marked_count, sizeof *cut->marked, compare_places);
    size_t length = 0;
    for (int i = 0; i < cut->marked_count; i++)
        length += cut->marked[i].text.length;
    char *text = calloc(length + 1, 1), *end = text;
    for (int i = 0; text && i < cut->marked_count; i++)
        end = mempcpy(end, cut->marked[i].text.start, cut->marked[i].text.length);
    return text;
}

static void mark_needs(Cut *cuts, int count, const char *const *names, int name_count) {
    for (int i = 0; i < count; i++)
        mark(&cuts[i], (Text){0}, false);
    for (int i = 0; i < name_count; i++)
        mark(&cuts[0], (Text){names[i], strlen(names[i])}, false);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int i = 0; i < count; i++)
            has_grown |= follow(&cuts[i], cuts, count);
    }
}

bool cufrt_cut_ptx(const PtxIndex *const *indexes, int count, const char *const *names,
                   int name_count, char **texts) {
    Cut cuts[count];
    bool has_memory = true;
    for (int i = 0; i < count; i++) {
        cuts[i] = (Cut){.index = indexes[i],
                        .is_marked = calloc(indexes[i]->count, sizeof(bool)),
                        .marked = malloc(indexes[i]->count * sizeof(Item))};
        has_memory &= cuts[i].is_marked && cuts[i].marked;
    }
    if (has_memory)
        mark_needs(cuts, count, names, name_count);
    for (int i = 0; i < count; i++) {
        texts[i] = has_memory ? join(&cuts[i]) : NULL;
        has_memory = texts[i];
        free(cuts[i].is_marked);
        free(cuts[i].marked);
    }
    for (int i = 0; !has_memory && i < count; i++) {
        free(texts[i]);
        texts[i] = NULL;
    }
    return has_memory;
}
