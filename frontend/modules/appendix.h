// The bytes that follow gfortran's own in a module file. See docs/formats.md.
#pragma once

#include "frontend/ast/statement_text.h"
#include "frontend/support/buffer.h"
#include "frontend/support/context.h"

// A module that this one uses, as it was when this one was compiled.
typedef struct Dependency {
    Name name;
    uint64_t checksum;
    bool has_appendix;
} Dependency;

typedef struct Appendix {
    VEC(Dependency) dependencies;
    DefaultKinds default_kinds;
    const char *taken; // from its dependencies, as staleness.c records it; may be NULL
    StatementTextList texts;
    uint64_t checksum; // set by encoding and by decoding
} Appendix;

typedef enum AppendixState {
    APPENDIX_ABSENT,
    APPENDIX_SOUND,
    APPENDIX_TRUNCATED,
    APPENDIX_CORRUPT,
    APPENDIX_NEWER,
} AppendixState;

Buffer appendix_encode(Context *context, Appendix *appendix);

// `bytes` is a whole module file.
AppendixState appendix_decode(Context *context, const char *bytes, size_t length,
                              Appendix *appendix);

// Whether these bytes, however few, are how an appendix opens.
bool appendix_opens(const char *bytes, size_t length);
