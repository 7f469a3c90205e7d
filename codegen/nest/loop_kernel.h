// The kernel that is outlined from a nest.
//
// Its statements are a copy of the nest's iteration, with each use of the host's data replaced by a
// dummy. The dummies are, in order: the first value, count and step of each mapped loop; the
// runtime's scratch memory; the pass, if the kernel has more than one; the axis of its groups, if
// it has any; the direction, if it alternates; and the captures, of which the staged ones come
// first, and then the sizes of those that are arrays.
#pragma once

#include "codegen/nest/region.h"

// One of Nest.loops, in the kernel's names.
typedef struct MappedLoop {
    const LoopControl *control; // the host's
    StmtList prologue;
    Symbol *index;
    Symbol *first, *count, *step;
} MappedLoop;

typedef enum CapturePart {
    CAPTURE_WHOLE,
    CAPTURE_LOWER_BOUND,
    CAPTURE_UPPER_BOUND,
    CAPTURE_BYTES
} CapturePart;

// What the host passes for one dummy.
typedef struct Capture {
    Symbol *dummy;
    Expr *source;
    const StatementText *text; // that the source's span is in
    CapturePart part;
    int dimension;       // of a bound, from 0
    bool is_always_used; // by every iteration, so it must exist if there is one
    ProvisoList provisos;
} Capture;

struct LoopKernel {
    const Nest *nest;
    Procedure *procedure;

    // Copies of the nest's.
    VEC(MappedLoop) loops;
    StmtList body;
    LoopVariableList variables;
    Map assignments;
    Schedule schedules[SCHEDULE_TARGETS];
    const Tiling *tiling; // only in Nest.tiled_kernel, which obeys it in place of those

    Symbol *scratch;
    Symbol *pass;        // a CufLoopPass; NULL if there is only the parallel one
    Symbol *group_axis;  // at this launch, or negative; NULL if it has no groups
    Symbol *is_backward; // NULL unless it alternates
    VEC(Capture) captures;
    SymbolList stored; // the dummies and the modules' variables that it assigns in place
    // The staged captures, which the runtime copies to where the kernel can reach them.
    int host_results, changed_aliases, read_aliases;
    bool reduces_on_host;
    bool ends_with_results; // its last act is to store all its host results, so the host may poll
    int accumulators; // one for each element of a reduction, and for each word of a last assignment
};

// A bit for each axis whose loop is serial in the program.
static inline unsigned serial_axes(const LoopKernel *kernel) {
    unsigned axes = 0;
    for (int axis = 0; axis < kernel->schedules[ON_GPU].axes; axis++)
        axes |= (unsigned)kernel->nest->loops.items[axis].was_serial << (unsigned)axis;
    return axes;
}

// An axis that takes several loops as one would need divisions for each iteration of a group.
static inline bool can_have_groups(const LoopKernel *kernel, int axis) {
    const Schedule *schedule = &kernel->schedules[ON_GPU];
    if (schedule->group_axis != ANY_AXIS)
        return schedule->group > 1 && axis == schedule->group_axis;
    return axis + 1 < schedule->axes ||
           (kernel->loops.count == schedule->axes && !schedule->keeps_to_plane);
}

// Whether its blocks take the nest's tiles in one sequence, whatever the grid's shape.
static inline bool walks_tiles(const LoopKernel *kernel) {
    return kernel->accumulators && kernel->schedules[ON_GPU].axes > 1;
}

// Whether its outermost axis may go on in a spare axis of the grid.
static inline bool folds_grid(const LoopKernel *kernel) {
    return !kernel->accumulators && kernel->schedules[ON_GPU].axes > 1;
}

static inline int loop_variable_accumulators(const LoopVariable *variable) {
    if (variable->last_value == LAST_VALUE_OF_LAST_ASSIGNMENT)
        return (int)(type_size(variable->own->type) + 7) / 8;
    return variable->combiner ? (int)symbol_element_count(variable->own) : 0;
}
