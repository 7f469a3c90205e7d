// What the passes that tile a nest share.
#pragma once

#include "codegen/nest/analysis.h"
#include "codegen/nest/passes/affine.h"
#include "codegen/nest/tiles/tiling.h"

// A read or a write of data that threads share.
typedef struct Usage {
    const Step *step;
    const Access *access; // NULL unless it is of one whole element, which a tile could stand for
} Usage;
typedef VEC(Usage) UsageList;

// What an expression varies with: a bit for each of Nest.loops, and these.
enum {
    WITH_MAPPED = (1 << MAX_RANK) - 1,
    WITH_INNERMOST = 1 << MAX_RANK, // of Tiler.open_loops
    WITH_OUTER = WITH_INNERMOST << 1,
    WITH_OTHERS = WITH_OUTER << 1,
};

typedef struct Tiler {
    Nest *nest;
    const Analysis *analysis;
    Arena *arena;
    Printer printer;
    Tiling tiling;
    Map accesses;        // each element to its Access
    Map definitions;     // the Symbol that each assigns to its value
    StmtList open_loops; // the tiled ones around what is being examined
    const char *obstacle;
} Tiler;

// Returns false if the nest has a tiling, or is not being optimised.
bool start_tiling(Work *work, Nest *nest, CufTilingKind kind, Tiler *tiler);

// Call it once the tiles would pay. It gives them to the nest, or else notes what prevents that.
void finish_tiling(Tiler *tiler);

// Keeps the first obstacle. It returns false.
bool refuse_tiles(Tiler *tiler, const char *format, ...) PRINTF_LIKE(2);
const char *text_of_use(const Tiler *tiler, const Usage *use);

// ---- Statements ----

const Extent *extent_in(const Tiler *tiler, const Stmt *stmt);
bool is_counted_do(const Stmt *stmt);

int loop_number(const Tiler *tiler, const Stmt *loop); // as in Term.loop
bool is_short(const Stmt *loop);                       // so that LLVM unrolls it

// Adds it to Tiling.loops and Tiler.open_loops, unless its limits vary or the host cannot tell
// them.
bool open_tiled_loop(Tiler *tiler, Stmt *loop);

// Offers `tile` each DO that the whole block reaches: those of the list, and those under an IF that
// all iterations decide alike.
typedef void LoopTiler(Tiler *tiler, Stmt *loop, void *state);
void visit_common_loops(Tiler *tiler, StmtList statements, LoopTiler *tile, void *state);

// Roughly in additions, and without subscripts.
int cost_of(StmtList statements);

// ---- Accesses ----

UsageList uses_in(const Tiler *tiler, StepRange range);
unsigned variation_of(const Tiler *tiler, const Changes *changes, Expr *expr);
unsigned variation_of_place(const Tiler *tiler, const Changes *changes, const Usage *use);

// Whether it is certain once the loop's body starts.
static inline bool is_certain_in(const Extent *loop, const Step *step) {
    return !step->guard || step->guard->index < loop->body_start->index;
}

// By how much each trip of the loop moves the subscript: 1 or -1, and 0 for anything else.
int unit_stride(const Tiler *tiler, const Affine *subscript, int loop);
bool runs_along(const Tiler *tiler, const Access *access, int loop); // in memory

bool is_in_tile(const Tile *tile, const Expr *element);
bool is_in_tiles(TileList tiles, const Expr *element);
bool always_assigns(const Tiler *tiler, StmtList statements, const Expr *element);

// All the uses that are written like this one.
Tile tile_of_equals(const Tiler *tiler, UsageList uses, const Usage *use, TileKind kind);

// Whether the other uses leave the tile's memory alone, or all only read it. Differences in the
// subscript `moving`, which may be -1, count for nothing.
bool is_undisturbed(const Tiler *tiler, UsageList uses, const Tile *tile, int moving);

// Gives the tile its offset after `*used` bytes. Returns false if a block has no room.
bool place_tile(Tiler *tiler, Tile *tile, int bytes, int *used);
