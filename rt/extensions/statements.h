// Host code's I/O statements, as gfortran gives them to libgfortran. The link wraps the entries in
// wrapped.flags, so that they take what nvfortran's runtime takes; docs/extensions.md has the list.
// The records are the leading fields of libgfortran.so.5's.
#pragma once

#include "rt/include/cufrt_abi.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    IO_OUTCOME = 3, // a mask: 0, or one of the next two
    IO_ENDED = 2,
    IO_HAS_ERR = 1 << 2,
    IO_HAS_IOSTAT = 1 << 5,
    IO_IS_LIST = 1 << 7,
    IO_HAS_FORMAT = 1 << 12,
    IO_IS_INTERNAL = 1 << 14,
    IO_IS_NAMELIST = 1 << 15,
    IO_HAS_POS = 1 << 17,
    IO_HAS_ASYNCHRONOUS = 1 << 18,
    IO_HAS_DECIMAL = 1 << 20,
};

enum { IO_INTEGER = 1, IO_LOGICAL = 2 }; // as in a descriptor

typedef struct IoStatement {
    int32_t flags, unit;
    const char *source;
    int32_t line;
    size_t message_length;
    char *message;
    int32_t *status;
} IoStatement;

// A READ or WRITE.
typedef struct IoTransfer {
    IoStatement common;
    int64_t record, *size, *iolength;
    CufDescriptor *internal_records; // NULL for a scalar
    const char *format;
    size_t format_length, advance_length;
    const char *advance, *internal;
    size_t internal_length, group_length;
    const char *group;
} IoTransfer;

typedef struct MemberType {
    size_t element_size;
    int32_t version;
    int8_t rank, type;
    int16_t attribute;
} MemberType;

typedef struct IoOpen {
    IoStatement common;
    int64_t record_length;
    size_t file_length;
    const char *file;
} IoOpen;

typedef struct IoInquire {
    IoStatement common;
    void *answers[7];
    const char *file;
    size_t file_length;
} IoInquire;

// libgfortran's entry, and what the link calls in its place.
#define WRAPPED(name, ...)                                                                         \
    void __real__gfortran_##name(__VA_ARGS__), __wrap__gfortran_##name(__VA_ARGS__)
WRAPPED(st_read, IoTransfer *read);
WRAPPED(st_read_done, IoTransfer *read);
WRAPPED(transfer_integer, IoTransfer *read, void *item, int kind);
WRAPPED(transfer_logical, IoTransfer *read, void *item, int kind);
WRAPPED(transfer_array, IoTransfer *read, CufDescriptor *array, int kind, size_t size);
WRAPPED(st_set_nml_var, IoTransfer *transfer, void *data, const char *name, int kind, size_t length,
        MemberType type);
WRAPPED(st_write, IoTransfer *write);
WRAPPED(st_write_done, IoTransfer *write);
WRAPPED(transfer_derived, IoTransfer *parent, void *item, void *procedure);
WRAPPED(st_open, IoOpen *open);
WRAPPED(st_inquire, IoInquire *inquire);
WRAPPED(st_flush, IoStatement *flush);
WRAPPED(flush_i4, const int32_t *unit);
WRAPPED(random_seed_i4, void *size, CufDescriptor *put, CufDescriptor *get);
WRAPPED(random_seed_i8, void *size, CufDescriptor *put, CufDescriptor *get);

// libgfortran's intrinsics.
int32_t _gfortran_fnum_i4(const int32_t *unit);
void _gfortran_flush_i4(const int32_t *unit);
void _gfortran_ftell_i8_sub(const int32_t *unit, int64_t *offset);
void _gfortran_fseek_sub(const int32_t *unit, const int64_t *offset, const int32_t *whence,
                         int32_t *status);

static inline int64_t cufrt_unit_offset(int32_t unit) {
    int64_t offset;
    _gfortran_ftell_i8_sub(&unit, &offset);
    return offset;
}

// ---- rt/modules/support/cuf_units.cuf ----

int32_t cuf_open_spare_unit(void);
void cuf_close_unit(int32_t unit);
void cuf_write_text(int32_t unit, const char *text, int64_t length, bool ends_record);
bool cuf_rewind_if_sequential(int32_t unit);
bool cuf_has_decimal_point(int32_t unit);
bool cuf_is_utf8(int32_t unit);

// ---- values.c ----

// Each reads one value of list-directed or namelist input, in any form that loses nothing: `1e3`
// is an integer, and an integer is a logical.
bool cufrt_parse_integer(const char *text, size_t length, int64_t *value);
bool cufrt_parse_logical(const char *text, size_t length, int64_t *value);

// ---- units.c ----

extern _Atomic bool cufrt_has_encodings; // some OPEN has had ENCODING=

void cufrt_flush_unit(int32_t unit);

// The size of the unit's file; -1 unless it is a regular file.
int64_t cufrt_unit_size(int32_t unit);
void cufrt_seek_unit(int32_t unit, int64_t offset);

// ---- reading.c ----

int64_t cufrt_count_elements(const CufDescriptor *array);
char *cufrt_element_at(const CufDescriptor *array, int64_t position);

// ---- namelists.c ----

// Before a namelist READ begins, and after it ends.
void cufrt_mend_namelist(IoTransfer *transfer);
void cufrt_end_namelist(const IoTransfer *transfer);

// ---- writing.c ----

// Counts the statements that may be calling defined I/O, whose own statements share their unit.
extern _Thread_local int cufrt_io_parents;

void cufrt_note_end_of_file(int32_t unit, bool has_ended);

bool cufrt_holds_a_unit(void);

// The unit itself, or the spare one that stands for it while a WRITE of this thread holds it.
int32_t cufrt_free_unit(int32_t unit);
