// A thread turns the number of each of its units into offsets, an axis at a time, and divides by
// multiplying (Granlund and Montgomery, "Division by Invariant Integers using Multiplication").
// One kernel so serves every rank and size of element. It is PTX, and not Fortran, because the C
// part of the runtime stands alone. Its module is loaded when a program first needs it.
#include "rt/cuda/copies/strided.h"

#include "rt/core/devices.h"
#include "rt/memory/copy_plan.h"
#include "rt/memory/section.h"

#include <assert.h>
#include <string.h>

// With more units than this the GPU is full, and a thread takes several, to have more loads under
// way. The kernel for fewer has room for fewer axes, since a launch's cost grows with its
// parameters.
enum { LEAST_GROUPED_UNITS = 1 << 18, GROUP = 4, FEW_AXES = 4 };

_Static_assert(offsetof(StridedParameters, count) == 16 &&
                   offsetof(StridedParameters, pattern) == 32 &&
                   offsetof(StridedParameters, axes) == 48 && sizeof(struct StridedAxis) == 32 &&
                   sizeof(StridedParameters) == 304 &&
                   offsetof(StridedParameters, axes[FEW_AXES]) == 176 && STRIDED_BLOCK == 256,
               "the PTX has these numbers");

// clang-format off
#define ONE(step, ...) step(0, __VA_ARGS__)
#define FOUR(step, ...) step(0, __VA_ARGS__) step(1, __VA_ARGS__) step(2, __VA_ARGS__) step(3, __VA_ARGS__)

#define BEGIN(k, name) \
    "add.u32 %index" #k ", %first, 256 * " #k ";\n" \
    "setp.lt.u32 %stores" #k ", %index" #k ", %count;\n" \
    "and.pred %loads" #k ", %stores" #k ", %copies;\n" \
    "mov.u64 %to" #k ", %target;\n" \
    "mov.u64 %from" #k ", %source;\n" \
    "ld.param.v2.b32 {%a" #k ", %b" #k "}, [" name "_given + 32];\n" \
    "ld.param.v2.b32 {%c" #k ", %d" #k "}, [" name "_given + 40];\n"

#define STEP(k, unused) \
    "mul.hi.u32 %quotient, %index" #k ", %multiplier;\n" \
    "add.u32 %quotient, %quotient, %index" #k ";\n" \
    "shr.u32 %quotient, %quotient, %shift;\n" \
    "mul.lo.u32 %product, %quotient, %extent;\n" \
    "sub.u32 %product, %index" #k ", %product;\n" \
    "cvt.u64.u32 %remainder, %product;\n" \
    "mad.lo.s64 %to" #k ", %remainder, %target_stride, %to" #k ";\n" \
    "mad.lo.s64 %from" #k ", %remainder, %source_stride, %from" #k ";\n" \
    "mov.u32 %index" #k ", %quotient;\n"

#define WORD(k) "%a" #k
#define PAIR(k) "{%a" #k ", %b" #k "}"
#define QUAD(k) "{%a" #k ", %b" #k ", %c" #k ", %d" #k "}"
#define LOAD(k, type, VALUE) "@%loads" #k " ld.global." type " " VALUE(k) ", [%from" #k "];\n"
#define STORE(k, type, VALUE) "@%stores" #k " st.global." type " [%to" #k "], " VALUE(k) ";\n"

#define MOVE(EACH, bytes, type, VALUE) \
    "setp.ne.u32 %other, %unit, " #bytes ";\n" \
    "@%other bra.uni not_" #bytes ";\n" \
    EACH(LOAD, type, VALUE) \
    EACH(STORE, type, VALUE) \
    "ret;\n" \
    "not_" #bytes ":\n"

#define KERNEL(name, bytes, EACH, group) \
    ".visible .entry " name "(.param .align 8 .b8 " name "_given[" #bytes "]) .maxntid 256, 1, 1 {\n" \
    ".reg .pred %copies, %other, %stores<4>, %loads<4>;\n" \
    ".reg .b32 %count, %unit, %rank, %block, %first, %index<4>, %a<4>, %b<4>, %c<4>, %d<4>;\n" \
    ".reg .b32 %extent, %multiplier, %shift, %quotient, %product;\n" \
    ".reg .b64 %target, %source, %axis, %target_stride, %source_stride, %remainder;\n" \
    ".reg .b64 %to<4>, %from<4>;\n" \
    "ld.param.u64 %target, [" name "_given];\n" \
    "ld.param.u64 %source, [" name "_given + 8];\n" \
    "ld.param.v2.u32 {%count, %unit}, [" name "_given + 16];\n" \
    "ld.param.u32 %rank, [" name "_given + 24];\n" \
    "setp.ne.u64 %copies, %source, 0;\n" \
    "cvta.to.global.u64 %target, %target;\n" \
    "cvta.to.global.u64 %source, %source;\n" \
    "mov.u32 %block, %ctaid.x;\n" \
    "mov.u32 %first, %tid.x;\n" \
    "mad.lo.u32 %first, %block, 256 * " #group ", %first;\n" \
    EACH(BEGIN, name) \
    "mov.u64 %axis, " name "_given;\n" \
    "next_axis:\n" \
    ".pragma \"nounroll\";\n" \
    "ld.param.v2.u32 {%extent, %multiplier}, [%axis + 48];\n" \
    "ld.param.u32 %shift, [%axis + 56];\n" \
    "ld.param.u64 %target_stride, [%axis + 64];\n" \
    "ld.param.u64 %source_stride, [%axis + 72];\n" \
    EACH(STEP, 0) \
    "add.u64 %axis, %axis, 32;\n" \
    "sub.u32 %rank, %rank, 1;\n" \
    "setp.ne.u32 %other, %rank, 0;\n" \
    "@%other bra.uni next_axis;\n" \
    MOVE(EACH, 8, "v2.b32", PAIR) \
    MOVE(EACH, 16, "v4.b32", QUAD) \
    MOVE(EACH, 4, "b32", WORD) \
    MOVE(EACH, 2, "u16", WORD) \
    MOVE(EACH, 1, "u8", WORD) \
    "ret;\n" \
    "}\n"

static const char ptx[] =
    ".version 6.0\n"
    ".target sm_35\n"
    ".address_size 64\n"
    KERNEL("cuf_strided", 176, ONE, 1)
    KERNEL("cuf_strided_groups", 304, FOUR, 4);
// clang-format on

// The image is not registered, so nothing loads it ahead of its use.
static CufImage image;
static const CufParameter addresses[] = {
    {"target", .form = CUF_FORM_ADDRESS, .offset = offsetof(StridedParameters, target)},
    {"source", .form = CUF_FORM_ADDRESS, .offset = offsetof(StridedParameters, source),
     .aliasing = CUF_ONLY_READ}};
#define DESCRIBE(entry, most_axes)                                                                 \
    {.name = (entry),                                                                              \
     .image = &image,                                                                              \
     .ptx_entries = {entry, entry},                                                                \
     .parameters = addresses,                                                                      \
     .parameter_count = 2,                                                                         \
     .flags = CUF_KERNEL_IS_CONFINED,                                                              \
     .parameter_bytes = offsetof(StridedParameters, axes[most_axes])}
static CufKernel single = DESCRIBE("cuf_strided", FEW_AXES),
                 grouped = DESCRIBE("cuf_strided_groups", STRIDED_AXES);
static CufImage image = {.abi_version = CUF_ABI_VERSION,
                         .source_path = "the runtime's copies",
                         .ptx = ptx,
                         .kernels = (CufKernel *const[]){&single, &grouped},
                         .kernel_count = 2};

// The last axis needs no division: every index is under 2**31, and its quotient is 0.
static struct StridedAxis describe_axis(Axis axis, bool is_last) {
    assert(axis.extent > 0 && axis.extent <= INT32_MAX);
    uint64_t extent = axis.extent;
    struct StridedAxis described = {.extent = extent,
                                    .shift = 31,
                                    .target_stride = axis.target_stride,
                                    .source_stride = axis.source_stride};
    if (!is_last) {
        described.shift = extent > 1 ? 64 - __builtin_clzll(extent - 1) : 0;
        described.multiplier = ((((UINT64_C(1) << described.shift) - extent) << 32) / extent) + 1;
    }
    return described;
}

// The plan's rows are single units. One that is too large for a launch is done in halves.
static Status launch(int device, const CopyPlan *plan, const Pattern *pattern, Stream stream) {
    int64_t count = 1;
    for (int i = 0; i < plan->rank; i++)
        count *= plan->axes[i].extent;
    if (count > INT32_MAX || plan->rank > STRIDED_AXES) {
        int last = plan->rank - 1;
        int64_t extent = plan->axes[last].extent;
        for (int half = 0; half < 2; half++) {
            CopyPlan part = *plan;
            cufrt_narrow_axis(&part, last, half * (extent / 2), (extent + half) / 2);
            part.rank -= last > 0 && part.axes[last].extent == 1;
            TRY(launch(device, &part, pattern, stream));
        }
        return STATUS_OK;
    }
    StridedParameters parameters = {0}; // a graph compares all its bytes
    parameters.target = plan->target;
    parameters.source = pattern ? NULL : plan->source;
    parameters.count = count;
    parameters.unit = plan->width;
    parameters.rank = plan->rank;
    if (pattern)
        memcpy(parameters.pattern, pattern->bytes, sizeof parameters.pattern);
    for (int i = 0; i < plan->rank; i++)
        parameters.axes[i] = describe_axis(plan->axes[i], i == plan->rank - 1);
    bool takes_groups = count >= LEAST_GROUPED_UNITS || plan->rank > FEW_AXES;
    int32_t blocks =
        (int32_t)((count - 1) / (takes_groups ? GROUP * STRIDED_BLOCK : STRIDED_BLOCK)) + 1;
    return cufrt_backend->launch(device, &(Launch){.kernel = takes_groups ? &grouped : &single,
                                                   .grid = {blocks, 1, 1},
                                                   .block = {STRIDED_BLOCK, 1, 1},
                                                   .stream = stream,
                                                   .parameters = &parameters});
}

Status cufrt_launch_strided(int device, const CopyPlan *plan, const Pattern *pattern,
                            Stream stream) {
    CopyPlan units;
    memcpy(&units, plan, offsetof(CopyPlan, axes) + (plan->rank * sizeof *plan->axes));
    units.width = cufrt_plan_alignment(plan);
    if (plan->width > units.width || !plan->rank)
        cufrt_add_axis(&units, (Axis){plan->width / units.width, units.width, units.width});
    return launch(device, &units, pattern, stream);
}

// ---- Dependences ----

bool cufrt_is_strided_kernel(const CufKernel *kernel) {
    return kernel->image == &image;
}

static Section side_of(const StridedParameters *given, bool is_source) {
    Section side = {.address = is_source ? given->source : given->target,
                    .element_size = given->unit,
                    .rank = (int)given->rank};
    for (int i = 0; i < side.rank; i++) {
        side.extents[i] = given->axes[i].extent;
        side.strides[i] = is_source ? given->axes[i].source_stride : given->axes[i].target_stride;
    }
    return side;
}

static bool may_write(const StridedParameters *writer, const StridedParameters *other,
                      bool its_source) {
    Section written = side_of(writer, false), used = side_of(other, its_source);
    return used.address && cufrt_may_overlap(&written, &used);
}

bool cufrt_strided_are_independent(const StridedParameters *a, const StridedParameters *b) {
    return !may_write(a, b, false) && !may_write(a, b, true) && !may_write(b, a, true);
}
