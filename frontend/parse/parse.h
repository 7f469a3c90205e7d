// Source text to a tree of statements. Nothing here knows what a name means.
//
//   encoding.c                            bytes that a source must not have
//   preprocess.c, macros.c, condition.c   a file to lines
//   prescan.c, fixed_form.h               lines to statement texts
//   lexer.l, classify.c, grammar.y        one text to one statement, made by build_*.c
//   nest.c                                statements to constructs and program units
//   slips.h                               what nvfortran lets pass, made standard
#pragma once

#include "frontend/ast/stmt.h"
#include "frontend/support/buffer.h"

// Appends the preprocessed text, with `# line "file"` markers. False after an error.
bool preprocess_file(Context *context, const SourceFile *file, Buffer *out);

// Preprocesses if the options say so, follows INCLUDE, and joins and splits lines into statements.
StatementTextList prescan_file(Context *context, const SourceFile *file);

// Sets each text's index. The tree is whole even after errors, but may lack statements.
// A directive where no statement could stand, as after CONTAINS, is in SourceUnit.texts only.
SourceUnit *parse_statements(Context *context, StatementTextList texts);

// Appends the tree, before it is checked, as s-expressions: one statement a line.
void parse_dump(Context *context, const SourceUnit *source, Buffer *out);
