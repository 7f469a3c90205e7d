#include "rt/launch/loops/tiles.h"

#include "rt/core/least.h"
#include "rt/launch/knobs.h"
#include "rt/launch/loops/loops.h"
#include "rt/launch/parameters.h"
#include "rt/launch/schedules.h"

enum {
    // Below these, a launch takes no longer than it takes to start, or has too few blocks.
    LEAST_TRANSPOSED = 3 << 17,
    LEAST_MULTIPLIED = 1 << 17,
    LEAST_JAMMED = 1 << 19,
    LEAST_IN_SHORT_COLUMNS = 1 << 16,
    LEAST_LONG_TRIPS = 128,
    LEAST_JOINED_COLUMNS = 16, // of a block, so that it loads whole lines of the cache
    SQUARE_SIDE = 32,
    COLUMN_SETTINGS = 3,
};

typedef struct Shape {
    int64_t grid[AXES], block[AXES];
    bool pays;
} Shape;

typedef struct Extents {
    int64_t all, x, y;
    int64_t trips; // of the longest inner loop that pays
} Extents;

static int64_t parts_of(int64_t count, int64_t part) {
    return ((count - 1) / part) + 1;
}

// With few columns a block takes fewer, and more of their rows.
static int64_t rows_for(const CufTiling *tiling, Extents extents) {
    int64_t elements = (int64_t)CUF_COLUMN_THREADS * tiling->depth;
    int64_t most = tiling->most_columns ? elements / LEAST_JOINED_COLUMNS : CUF_COLUMN_THREADS;
    int64_t rows = extents.trips < LEAST_LONG_TRIPS ? tiling->short_rows : tiling->rows;
    while (rows < most && extents.all * rows < tiling->blocks * elements)
        rows *= 2;
    return least(rows, extents.trips);
}

static Shape shape_of_columns(const CufTiling *tiling, Extents extents, int setting) {
    int64_t elements = (int64_t)CUF_COLUMN_THREADS * tiling->depth,
            usual = rows_for(tiling, extents);
    const int64_t choices[COLUMN_SETTINGS] = {usual, usual * 2, usual / 2};
    int64_t rows = elements / CUF_MOST_COLUMNS;
    while (rows < least(cufrt_forced("rows", choices[setting]), CUF_COLUMN_THREADS))
        rows *= 2;
    bool is_brief = extents.trips < 2 * (int64_t)tiling->least_trips &&
                    extents.all * extents.trips < LEAST_IN_SHORT_COLUMNS;
    return (Shape){{parts_of(extents.all, elements / rows), 1, 1},
                   {rows, CUF_COLUMN_THREADS / rows, 1},
                   !is_brief && (!tiling->most_columns || extents.all <= tiling->most_columns)};
}

// Of blocks that take so many iterations of the loops x and y. A third of their threads must have
// work.
static Shape shape_of_planes(Extents extents, int64_t width, int64_t height, int64_t least_all) {
    Shape shape = {.grid = {parts_of(extents.x, width), parts_of(extents.y, height),
                            extents.all / extents.x / extents.y}};
    shape.pays = extents.all >= least_all &&
                 3 * extents.x * extents.y > shape.grid[0] * width * shape.grid[1] * height;
    return shape;
}

// A tile is square unless the nest is thin.
static Shape shape_of_transpose(Extents extents) {
    int64_t elements = (int64_t)CUF_TRANSPOSE_THREADS * CUF_TILE_DEPTH, width = SQUARE_SIDE;
    while (width > 1 && width / 2 >= extents.x)
        width /= 2;
    while (width < least(extents.x, CUF_TRANSPOSE_THREADS) && elements / width / 2 >= extents.y)
        width *= 2;
    Shape shape = shape_of_planes(extents, width, elements / width, LEAST_TRANSPOSED);
    shape.block[0] = width;
    shape.block[1] = CUF_TRANSPOSE_THREADS / width;
    shape.block[2] = 1;
    return shape;
}

static Shape shape_of_product(Extents extents) {
    Shape shape = shape_of_planes(extents, (int64_t)CUF_TILE_DEPTH * CUF_PRODUCT_WIDTH,
                                  (int64_t)CUF_TILE_DEPTH * CUF_PRODUCT_HEIGHT, LEAST_MULTIPLIED);
    shape.block[0] = CUF_PRODUCT_WIDTH;
    shape.block[1] = CUF_PRODUCT_HEIGHT;
    shape.block[2] = 1;
    return shape;
}

static Shape shape_of_jam(Extents extents) {
    int64_t groups = parts_of(extents.y, CUF_TILE_DEPTH);
    return (Shape){{parts_of(extents.all / extents.y * groups, CUF_COLUMN_THREADS), 1, 1},
                   {CUF_COLUMN_THREADS, 1, 1},
                   extents.all >= LEAST_JAMMED && 4 * extents.y >= 3 * groups * CUF_TILE_DEPTH};
}

static Shape shape_of(const CufTiling *tiling, Extents extents) {
    switch ((CufTilingKind)tiling->kind) {
    case CUF_TILES_OF_COLUMNS: return shape_of_columns(tiling, extents, 0);
    case CUF_TILES_TRANSPOSED: return shape_of_transpose(extents);
    case CUF_TILES_OF_PRODUCT: return shape_of_product(extents);
    case CUF_TILES_JAMMED: break;
    }
    return shape_of_jam(extents);
}

// Returns false if some count is beyond a tiled kernel.
static bool measure(const Loop *loop, const int64_t *trips, Extents *extents) {
    const CufTiling *tiling = loop->schedule->tiling;
    *extents = (Extents){1, loop->limits[tiling->x].last, loop->limits[tiling->y].last, 0};
    for (int i = 0; i < loop->schedule->depth; i++)
        if (__builtin_mul_overflow(extents->all, loop->limits[i].last, &extents->all))
            return false;
    for (int i = 0; i < tiling->inner_loops; i++) {
        if (trips[i] < 1 || trips[i] > CUF_MOST_TILED_COUNT)
            return false;
        if ((tiling->paying_loops & (1U << (unsigned)i)) && trips[i] > extents->trips)
            extents->trips = trips[i];
    }
    return extents->all >= 1 && extents->all <= CUF_MOST_TILED_COUNT;
}

bool cufrt_launch_tiles(const Loop *loop, const int64_t *trips, void *const *arguments) {
    const CufTiling *tiling = loop->schedule->tiling;
    Extents extents;
    if (!cufrt_has_gpu_schedule(tiling->kernel) || !measure(loop, trips, &extents))
        return false;
    Shape shape = shape_of(tiling, extents);
    bool pays = shape.pays && extents.trips >= tiling->least_trips;
    if (!cufrt_forced("tiles", pays || cufrt_forced("large", false)) ||
        shape.grid[1] > MAX_GRID_YZ || shape.grid[2] > MAX_GRID_YZ ||
        cufrt_judge_arguments(tiling->kernel, arguments) != SUITS_USUAL_VARIANT)
        return false;
    // This takes the place of the knobs that the ordinary kernel has offered.
    bool has_rows = tiling->kind == CUF_TILES_OF_COLUMNS;
    int setting = cufrt_knob(tiling->kernel, KNOB_BLOCK, has_rows ? COLUMN_SETTINGS : 1,
                             extents.all * (extents.trips ?: 1));
    if (setting)
        shape = shape_of_columns(tiling, extents, setting);
    cufrt_push_launch(shape.grid, shape.block, tiling->shared_bytes, loop->stream, loop->site);
    cufrt_launch(tiling->kernel, arguments, CUF_VARIANT_USUAL);
    return true;
}
