#include "frontend/ast/statement_text.h"

int statement_text_run(const StatementText *text, int offset) {
    int low = 0;
    int high = text->origins.count;
    while (high - low > 1) {
        int middle = low + ((high - low) / 2);
        if (text->origins.items[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

Location statement_text_location(const StatementText *text, int offset) {
    const OriginRun *run = &text->origins.items[statement_text_run(text, offset)];
    Location location = run->location;
    if (!run->expanded)
        location.column += offset - run->offset;
    return location;
}

bool statement_text_has(const StatementText *text, Span span) {
    if (span.end > text->length)
        return false;
    Location here = statement_text_location(text, span.begin), there = span.location;
    return here.file == there.file && here.line == there.line && here.column == there.column;
}
