#include "frontend/support/characters.h"

#include "frontend/support/vec.h"

#include <locale.h>
#include <wchar.h>

static const char blank[] = "a plain space";

static const struct Pasted {
    uint32_t first, last;
    const char *name, *replacement; // NULL if nothing need replace it
} pasted[] = {
    {0x00A0, 0x00A0, "non-breaking space", blank},
    {0x00AD, 0x00AD, "soft hyphen", NULL},
    {0x00B4, 0x00B4, "acute accent", "'"},
    {0x00D7, 0x00D7, "multiplication sign", "*"},
    {0x2000, 0x200A, "typographic space", blank},
    {0x200B, 0x200F, "zero-width character", NULL},
    {0x2010, 0x2015, "typographic dash", "-"},
    {0x2018, 0x201B, "curly quote", "'"},
    {0x201C, 0x201F, "curly quote", "\""},
    {0x2028, 0x2029, "line separator", "a line break"},
    {0x202F, 0x202F, "non-breaking space", blank},
    {0x2032, 0x2032, "prime", "'"},
    {0x2033, 0x2033, "double prime", "\""},
    {0x2060, 0x2060, "zero-width character", NULL},
    {0x2212, 0x2212, "minus sign", "-"},
    {0x2217, 0x2217, "asterisk operator", "*"},
    {0x3000, 0x3000, "ideographic space", blank},
    {0xFEFF, 0xFEFF, "byte-order mark", NULL},
    {0xFF01, 0xFF5E, "full-width character", "its ASCII form"},
};

static uint32_t windows_code(unsigned char byte) {
    static const uint16_t from_0x91[] = {0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014};
    return byte >= 0x91 && byte < 0x91 + COUNT_OF(from_0x91) ? from_0x91[byte - 0x91] : byte;
}

Character character_at(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    Character single = {windows_code(*bytes), 1};
    if (*bytes < 0xC2 || *bytes > 0xF4)
        return single;
    int length = 2 + (*bytes >= 0xE0) + (*bytes >= 0xF0);
    uint32_t code = *bytes & (0x7FU >> (unsigned)length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0U) != 0x80U)
            return single;
        code = code << 6U | (bytes[i] & 0x3FU);
    }
    return (Character){code, length};
}

int character_width(Character character) {
    // A library must not change the process's locale.
    locale_t unicode = character.length > 1 ? newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) : NULL;
    if (!unicode)
        return 1;
    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)character.code);
    uselocale(before);
    freelocale(unicode);
    return width < 0 ? 1 : width;
}

static const struct Pasted *find_pasted(Character character) {
    for (int i = 0; i < COUNT_OF(pasted) && pasted[i].first <= character.code; i++)
        if (character.code <= pasted[i].last)
            return &pasted[i];
    return NULL;
}

bool character_is_pasted(Character character) {
    return find_pasted(character) != NULL;
}

bool character_is_pasted_blank(Character character) {
    const struct Pasted *row = find_pasted(character);
    return row && (!row->replacement || row->replacement == blank);
}

const char *character_complaint(Arena *arena, Character character) {
    const struct Pasted *row = find_pasted(character);
    if (!row)
        return arena_format(arena,
                            "stray character U+%04X; only comments and strings can go beyond ASCII",
                            character.code);
    return arena_format(arena, "stray %s (U+%04X); %s%s", row->name, character.code,
                        row->replacement ? "replace it with " : "delete it",
                        row->replacement ? row->replacement : "");
}
