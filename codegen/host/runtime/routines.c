// Writes a call of the runtime from a row of routines.def and its actuals. An allocatable dummy
// cannot be of assumed type, so each call has an interface for its own types:
//
//     block
//     interface; pure subroutine cuf_locate(cuf__variable, cuf__result)
//     real(4), allocatable, target, intent(in) :: cuf__variable(..); ...; end interface
//     call cuf_locate(a, r)
//     end block
#include "codegen/host/runtime/routines.h"

#include "codegen/host/data/untyped.h"
#include "codegen/host/extensions/half.h"
#include "rt/include/cufrt_batches.h"
#include "rt/include/cufrt_loops.h"

#include <assert.h>
#include <string.h>

#include "codegen/host/runtime/dummies.def"

#define DUMMY(c_type, name, form, declaration) {#name, form, declaration}
#define ROUTINE(row, symbol, prefix, c_result, ...)                                                \
    const RuntimeRoutine routine_##row = {.name = "cuf_" #symbol,                                  \
                                          .heading = prefix,                                       \
                                          .dummies = (const RuntimeDummy[]){__VA_ARGS__, {0}}};
#define FAMILY(row, prefix, ...) ROUTINE(row, , prefix, , __VA_ARGS__)
#include "codegen/host/runtime/routines.def"
#undef DUMMY

#define DUMMY(c_type, name, form, declaration) c_type
#define ROUTINE(row, symbol, prefix, c_result, ...)                                                \
    static_assert(                                                                                 \
        __builtin_types_compatible_p(__typeof__(cuf_##symbol##_), c_result(__VA_ARGS__)),          \
        "the row '" #row "' differs from its prototype");
#define FAMILY(...)
#include "codegen/host/runtime/routines.def"

// The parts of one call. Each list of statements ends with a semicolon.
typedef struct Writer {
    Site *site;
    bool uses_c_ptr, imports, needs_keywords;
    Buffer types, dummies, declarations; // of the interface
    Buffer locals;                       // what the BLOCK declares for the actuals
    Buffer actuals;
} Writer;

static void add_once(Buffer *statements, const char *statement) {
    if (!strstr(buffer_text(statements), statement))
        buffer_format(statements, "%s; ", statement);
}

static const char *procedure_interface(Writer *writer, const char *name, const char *suffix) {
    return arena_format(writer->site->lowering->arena,
                        "interface; pure subroutine %s()%s; end subroutine; end interface", name,
                        suffix);
}

// Also makes the type known in the interface.
static const char *type_of_dummy(Writer *writer, Type type, const char *length) {
    Lowering *lowering = writer->site->lowering;
    if (type.category == TYPE_DERIVED && untyped_is_stand_in(type.derived))
        add_once(&writer->types, untyped_definition(lowering, type.derived));
    else if (type.category == TYPE_DERIVED || type_is_half(type))
        writer->imports = true;
    return lowering_type(lowering, type, length, writer->site->location);
}

static const char *declaration_of(Writer *writer, const RuntimeDummy *dummy, const char *name,
                                  Data actual) {
    Lowering *lowering = writer->site->lowering;
    switch (dummy->form) {
    case DUMMY_LABEL: return procedure_interface(writer, name, " bind(C)");
    case DUMMY_EXTERNAL: return procedure_interface(writer, name, "");
    case DUMMY_PROCEDURE:
        writer->imports = true;
        return lowering_format(lowering, "procedure(%s) :: %s", actual.text, name);
    case DUMMY_UNTYPED:
    case DUMMY_TYPED:
        if (dummy->form == DUMMY_UNTYPED && !runtime_needs_own_type(actual.type))
            actual.type = type_of(TYPE_ANY, 0);
        return lowering_format(lowering, "%s, %s :: %s", type_of_dummy(writer, actual.type, "*"),
                               dummy->declaration, name);
    case DUMMY_VARIABLE:
    case DUMMY_MOVABLE: {
        // With the variable's own rank and length, gfortran passes it and no description of it.
        bool is_exact = dummy->form == DUMMY_MOVABLE;
        return lowering_format(
            lowering, "%s, %s, %s :: %s%s",
            type_of_dummy(writer, actual.type, is_exact && !actual.has_fixed_length ? ":" : "*"),
            actual.is_pointer ? "pointer" : "allocatable, target", dummy->declaration, name,
            lowering_deferred_shape(lowering, is_exact ? actual.rank : RANK_UNKNOWN));
    }
    case DUMMY_ADDRESS: writer->uses_c_ptr = true; break;
    case DUMMY_NONE:
    case DUMMY_PLACE:
    case DUMMY_INT32:
    case DUMMY_INT64:
    case DUMMY_PLAIN:
    case DUMMY_REST: break;
    }
    return lowering_format(lowering, "%s :: %s", dummy->declaration, name);
}

static const char *c_string(Lowering *lowering, const char *characters) {
    Buffer text = {.arena = lowering->arena};
    buffer_add_char(&text, '"');
    for (const char *c = characters; *c; c++) {
        if (*c == '"')
            buffer_add_char(&text, '"');
        buffer_add_char(&text, *c);
    }
    lowering_append(lowering, &text, "\"//achar(0)");
    return buffer_text(&text);
}

const char *runtime_place(Site *site) {
    Arena *arena = site->lowering->arena;
    const char *path = site->location.file ? site->location.file->path : "";
    return c_string(site->lowering,
                    arena_format(arena, "%s:%d%s", source_printable_path(arena, path),
                                 site->location.line, site->other_lines ?: ""));
}

// The integers are a structure. An array constructor would cost gfortran two descriptors and a
// loop, and a local array is shared by all threads under -fno-automatic.
const char *routine_integers_type(Arena *arena, int count) {
    Buffer type = {.arena = arena};
    buffer_format(&type, "type cuf__integers%d; sequence; integer(8) :: i1", count);
    for (int i = 2; i <= count; i++)
        buffer_format(&type, ", i%d", i);
    buffer_add_text(&type, "; end type");
    return buffer_text(&type);
}

static const char *integers(Writer *writer, const char *list, int count) {
    Arena *arena = writer->site->lowering->arena;
    add_once(&writer->locals, routine_integers_type(arena, count));
    return arena_format(arena, "cuf__integers%d(%s)", count, list);
}

// NULL if it is absent.
static const char *text_of(Writer *writer, const RuntimeDummy *dummy, const char *name,
                           RuntimeActual actual) {
    Arena *arena = writer->site->lowering->arena;
    const char *text = actual.data.text;
    switch (actual.form) {
    case ACTUAL_NUMBER:
        assert(dummy->form == DUMMY_INT32 || dummy->form == DUMMY_INT64);
        return arena_format(arena, "%lld_%d", (long long)actual.number,
                            dummy->form == DUMMY_INT32 ? 4 : 8);
    case ACTUAL_INTEGERS: return text ? integers(writer, text, (int)actual.number) : NULL;
    case ACTUAL_STRING: return c_string(writer->site->lowering, text);
    case ACTUAL_DATA: break;
    }
    if (dummy->form == DUMMY_EXTERNAL)
        add_once(&writer->locals, procedure_interface(writer, text, ""));
    if (dummy->form != DUMMY_LABEL)
        return text;
    add_once(&writer->locals,
             procedure_interface(writer, name, arena_format(arena, " bind(C, name=\"%s\")", text)));
    return name;
}

static void add_argument(Writer *writer, const RuntimeDummy *dummy, const char *name,
                         RuntimeActual actual) {
    buffer_format(&writer->dummies, "%s%s", writer->dummies.length ? ", " : "", name);
    buffer_format(&writer->declarations, "%s; ", declaration_of(writer, dummy, name, actual.data));
    const char *text = text_of(writer, dummy, name, actual);
    if (!text) {
        assert(strstr(dummy->declaration, "optional"));
        writer->needs_keywords = true;
        return;
    }
    if (writer->actuals.length)
        buffer_add_text(&writer->actuals, ", ");
    if (writer->needs_keywords)
        buffer_format(&writer->actuals, "%s=", name);
    buffer_add_text(&writer->actuals, text);
}

const char *routine_reference(Site *site, const RuntimeRoutine *routine,
                              const RuntimeActual *actuals, int count) {
    Arena *arena = site->lowering->arena;
    Buffer empty = {.arena = arena};
    Writer writer = {site,
                     .types = empty,
                     .dummies = empty,
                     .declarations = empty,
                     .locals = empty,
                     .actuals = empty};
    int next = 0;
    for (const RuntimeDummy *dummy = routine->dummies; dummy->form != DUMMY_NONE; dummy++) {
        const char *name = arena_format(arena, "cuf__%s", dummy->name);
        if (dummy->form == DUMMY_PLACE) {
            add_argument(&writer, dummy, name, pass_text(runtime_place(site)));
        } else if (dummy->form == DUMMY_REST) {
            for (; next < count; next++)
                add_argument(&writer, dummy, arena_format(arena, "%s%d", name, next),
                             actuals[next]);
        } else {
            assert(next < count);
            add_argument(&writer, dummy, name, actuals[next++]);
        }
    }
    assert(next == count);
    site_add(site, "%sinterface %s; %s %s(%s); %s%s%s%send %s; end interface",
             buffer_text(&writer.locals), routine->generic ?: "", routine->heading, routine->name,
             buffer_text(&writer.dummies),
             writer.uses_c_ptr ? "use, intrinsic :: iso_c_binding, only: cuf__ptr => c_ptr; " : "",
             writer.imports ? "import; " : "", buffer_text(&writer.types),
             buffer_text(&writer.declarations),
             strstr(routine->heading, "function") ? "function" : "subroutine");
    return arena_format(arena, "%s(%s)", routine->generic ?: routine->name,
                        buffer_text(&writer.actuals));
}

void routine_call(Site *site, const RuntimeRoutine *routine, const RuntimeActual *actuals,
                  int count) {
    site_open_block(site);
    const char *reference = routine_reference(site, routine, actuals, count);
    site_add(site, "call %s", reference);
    site_close_to(site, site->closers.count - 1);
}
