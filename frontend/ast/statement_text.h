// One logical statement as text, with the way back to the user's source.
#pragma once

#include "frontend/support/source.h"

// From `offset` to the next run, the text came byte for byte from `location` onwards. Every byte of
// a macro's expansion stands at the macro's name instead.
typedef struct OriginRun {
    int offset;
    Location location;
    bool expanded;
} OriginRun;

typedef enum TextKind {
    TEXT_STATEMENT,
    TEXT_CUF_DIRECTIVE,      // what follows `!$cuf`, continuations joined
    TEXT_COMPILER_DIRECTIVE, // what follows `!dir$` or `!pgi$`
    TEXT_HOST_DIRECTIVE,     // a whole physical line for gfortran: `!$omp`, `!$acc`, `!GCC$`
} TextKind;

typedef struct StatementText {
    TextKind kind;
    int index;        // in SourceUnit.texts
    int label;        // 0 when there is none; not part of `text`
    const char *text; // no comments or continuation marks; letter case and blanks as written
    int length;
    bool loose_blanks;      // they mean nothing, as in fixed form; the parser puts that right
    VEC(OriginRun) origins; // never empty; the first starts at offset 0
} StatementText;

typedef VEC(StatementText *) StatementTextList;

// The bytes [begin, end) of one statement's text, and where `begin` is in the source.
typedef struct Span {
    Location location;
    int begin, end;
} Span;

Location statement_text_location(const StatementText *text, int offset);

// The index in `origins` of the run that holds the byte.
int statement_text_run(const StatementText *text, int offset);

// Whether the span is of this text, and not of another.
bool statement_text_has(const StatementText *text, Span span);
