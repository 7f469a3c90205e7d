// For the linker's --wrap=_gfortran_st_read. -fdec-format-defaults, which gives us formats with no
// width, also makes a READ take `1.0e` for a number. So a READ keeps it only if it needs it.
#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The start of libgfortran's record of a transfer, as it has been since gfortran 8.
typedef struct Statement {
    uint32_t flags;
    char others[76];
    const char *format;
    size_t format_length;
} Statement;

enum { HAS_FORMAT = 1U << 12U, HAS_DEC_EXTENSIONS = 1U << 27U };

void __real__gfortran_st_read(Statement *statement);
void __wrap__gfortran_st_read(Statement *statement); // NOLINT(misc-use-internal-linkage)

static bool lacks_width(const char *format, size_t length) {
    char before = '(', last = '(';
    for (size_t i = 0; i < length; i++) {
        if (isblank((unsigned char)format[i]))
            continue;
        // BN, BZ, RD, RN, RZ and S take no number.
        if (last && !isalnum((unsigned char)format[i]) && before != 'b' && before != 'r' &&
            strchr(before == 'e' ? "ns" : "bdefgioz", last))
            return true;
        before = last;
        last = (char)tolower((unsigned char)format[i]);
    }
    return false;
}

void __wrap__gfortran_st_read(Statement *statement) {
    if ((statement->flags & HAS_DEC_EXTENSIONS) &&
        !((statement->flags & HAS_FORMAT) &&
          lacks_width(statement->format, statement->format_length)))
        statement->flags &= ~(uint32_t)HAS_DEC_EXTENSIONS;
    __real__gfortran_st_read(statement);
}
