// Characters beyond ASCII. A source is bytes, so these matter only to messages and columns.
#pragma once

#include "frontend/support/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Character {
    uint32_t code; // in Unicode
    int length;    // in bytes
} Character;

// In UTF-8, or where the bytes are not that, in Latin-1 as Windows extends it.
// `text` ends in a NUL or another ASCII character.
Character character_at(const char *text);

// The columns that it takes on a terminal.
int character_width(Character character);

// Whether it is one that a web page or a word processor puts in place of one of Fortran's.
bool character_is_pasted(Character character);
bool character_is_pasted_blank(Character character);

// Says what it is, and what to write instead.
const char *character_complaint(Arena *arena, Character character);
