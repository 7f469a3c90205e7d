// The stages of one compilation, for the command and for programs that embed the compiler.
// Messages collect in the Context; nothing here prints, exits or writes a file.
#pragma once

#include "codegen/codegen.h"

// Checks a source, and makes kernels of its nests. There is a program even after an error.
Program *pipeline_analyse(Context *context, SourceUnit *source);

// The checked program, or NULL after an error.
Program *pipeline_check(Context *context, const SourceFile *file);
Program *pipeline_check_statements(Context *context, StatementTextList statements);

typedef enum TextForm {
    FORM_PREPROCESSED,
    FORM_PARSE_TREE,
    FORM_CHECKED_TREE,
    FORM_NESTS,
    FORM_HOST_FORTRAN,
    FORM_LLVM_IR,
    FORM_PTX,
} TextForm;

// Runs the stages that lead to `form`, and no others. False after an error.
bool pipeline_text(Context *context, const SourceFile *file, TextForm form, Buffer *text);
