// Which code the driver is given, and when: a variant at a time, ahead of its launch on other
// threads, and from parts of machine code. The driver is a stand-in that is slow to compile.
//
// REQUIRES: cuda-headers
// RUN: rm -rf %t.dir && mkdir %t.dir
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC %S/Inputs/fake_driver.c -o %t.dir/libcuda.so.1
// DEFINE: %{fake} = env CUF_DEVICE=gpu LD_LIBRARY_PATH=%t.dir
// RUN: %cc_rt -rdynamic %s -o %t
// RUN: %{fake} CUF_THREADS=1 %t
// RUN: env -u CUF_THREADS %{fake} MPI_LOCALNRANKS=4096 %t
// RUN: %{fake} CUF_THREADS=3 %t ahead
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC -DOLD_DRIVER %S/Inputs/fake_driver.c -o %t.dir/libcuda.so.1
// RUN: %{fake} CUF_THREADS=3 %t old
#include "Inputs/fake_driver.h"
#include "Inputs/support.h"
#include "rt/launch/loops/loops.h"

#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHARED(name) (*(atomic_int *)&FAKE(name))

enum {
    KERNELS = 260,
    POLLER = KERNELS - 2,
    LONG_KERNEL = 3,
    FIRST_HELD = 40,
    CALLER = KERNELS - 1,
    PADDING = 300 * 1000
};

static CufVariable constant = {.name = "c",
                               .memory = CUF_MEMORY_CONSTANT,
                               .size = sizeof(int),
                               .initial = &(int){5},
                               .initial_size = sizeof(int)};

static CufImage callee = {.abi_version = CUF_ABI_VERSION,
                          .source_path = "b.cuf",
                          .ptx = ".target sm_70\n"
                                 ".func own()\n{ of_callee; }\n"
                                 ".visible .func (.param .b32 result) elsewhere()\n{ call own; }\n"
                                 ".visible .func uncalled()\n{}\n"};
static CufKernel kernels[KERNELS], *kernel_list[KERNELS];
static CufImage image = {.abi_version = CUF_ABI_VERSION,
                         .source_path = "a.cuf",
                         .kernels = kernel_list,
                         .kernel_count = KERNELS,
                         .constants = &(CufConstantUse){&constant, "copy"},
                         .constant_count = 1,
                         .imports = (CufImage *const *[]){&(CufImage *){&callee}},
                         .import_count = 1};

// The stand-in runs this for each kernel whose name starts so.
// NOLINTNEXTLINE(misc-use-internal-linkage): it finds it with dlsym
bool reader(const void *parameters, const void *copy) {
    **(int *const *)parameters = *(const int *)copy;
    return true;
}

// Only the first kernel does not read the constant.
static void write_image(void) {
    static char names[KERNELS][CUF_VARIANT_COUNT][32], *ptx;
    FILE *text = open_memstream(&ptx, &(size_t){0});
    fputs(".target sm_50\n"
          ".extern .func (.param .b32 result) elsewhere\n()\n;\n"
          ".func own\n()\n;\n"
          ".visible .const .align 4 .b8 copy[4];\n"
          ".global .align 1 .b8 table$1[2] = {1, 2};\n",
          text);
    for (int i = 0; i < KERNELS; i++) {
        kernels[i] =
            simple_kernel(&image, "k", NULL, i == CALLER ? CUF_KERNEL_CALLS_OTHER_IMAGES : 0);
        kernel_list[i] = &kernels[i];
        for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++) {
            sprintf(names[i][variant], "reader$%d_%s", i, variant ? "general" : "usual");
            kernels[i].ptx_entries[variant] = names[i][variant];
            fprintf(text, ".visible .entry %s(\n)\n.maxntid 64\n{\n%s;%*s\n}\n\t// .globl\tcopy_\n",
                    names[i][variant],
                    i == 0            ? "call own; // elsewhere"
                    : i == CALLER     ? "call elsewhere; ld.const [copy]"
                    : i == POLLER     ? CUF_POLL_MARK "\nld.const [copy]"
                    : i >= FIRST_HELD ? "held: ld.const [copy+0]"
                                      : "ld.const [copy+0]",
                    i == LONG_KERNEL ? PADDING : 0, "");
        }
    }
    fputs(".func own()\n{\n\tmov.u64 %rd1, table$1;\n}\n\t.file\t1 \"a.cuf\"\n", text);
    fclose(text);
    image.ptx = ptx;
}

static int *result;

static void start_again(void) {
    EXPECT(cuf_device_reset() == 0);
    result = allocate_ints(CUF_MEMORY_DEVICE, 1);
    FAKE(loads) = SHARED(compilations) = 0;
}

// Returns the constant as it saw that.
static int run(int kernel, int variant) {
    cuf_push_launch_(INT(1), INT(1), 0, NULL, "test.cuf:4");
    cufrt_launch(&kernels[kernel], (void *[]){result}, variant);
    return fetch(result);
}

static bool ran(const char *text) {
    return strstr(*(const char **)&FAKE(module_text), text);
}

static void test_cuts(void) {
    start_again();
    run(0, CUF_VARIANT_USUAL);
    EXPECT(ran(".target sm_70\n") && ran("$0_usual(\n)\n.maxntid") && ran(".file"));
    EXPECT(ran(".func own\n") && ran(".func own()") && ran("table$1[2]"));
    EXPECT(!ran("general") && !ran("$1_") && !ran("copy[4]") && !ran(".extern"));
    EXPECT(run(1, CUF_VARIANT_GENERAL) == 5 && ran("$1_general") && !ran("usual") && !ran("own"));
    EXPECT(run(CALLER, CUF_VARIANT_USUAL) == 5 && ran(".extern") && ran("of_callee"));
    EXPECT(!ran("uncalled") && !ran("table"));
    run(0, CUF_VARIANT_USUAL);
    EXPECT(FAKE(loads) == 3);
}

// The stand-in's functions have the registers for 512 threads.
static void test_large_blocks(void) {
    static const struct {
        int threads, loads;
        const char *limit;
    } cases[] = {{512, 1, NULL},
                 {1024, 2, ".maxnreg 64\n"},
                 {640, 3, ".maxnreg 96\n"},
                 {1000, 3, ".maxnreg 64\n"},
                 {256, 3, NULL}};
    start_again();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cuf_push_launch_(INT(1), INT(cases[i].threads), 0, NULL, "test.cuf:4");
        cufrt_launch(&kernels[1], (void *[]){result}, CUF_VARIANT_USUAL);
        EXPECT(fetch(result) == 5 && FAKE(loads) == cases[i].loads);
        EXPECT(cases[i].limit ? ran(cases[i].limit) : !ran(".maxnreg"));
    }
}

static void launcher(void) {}

static void test_later_variant_gets_settings(void) {
    start_again();
    kernels[1].launcher = launcher;
    EXPECT(cuf_func_set_attribute_(launcher, KERNEL_CARVEOUT, INT(30)) == 0 && FAKE(loads) == 1);
    EXPECT(run(1, CUF_VARIANT_GENERAL) == 5 && FAKE(carveout) == 30);
}

// Returns how many operations that took.
static int assign(int value) {
    int before = FAKE(copies);
    upload(constant.addresses[0], &value, 1);
    return FAKE(copies) - before;
}

static void test_constant(void) {
    start_again();
    EXPECT(run(1, CUF_VARIANT_USUAL) == 5);
    int with_one = assign(6);
    for (int i = 2; i < 40; i++)
        EXPECT(run(i, CUF_VARIANT_USUAL) == 6);
    EXPECT(assign(7) == with_one);
    for (int i = 1; i < POLLER; i++)
        EXPECT(run(i, CUF_VARIANT_USUAL) == 7);
    EXPECT(assign(8) == with_one + 1);
    int before = FAKE(copies) + FAKE(launches);
    for (int i = 1; i < POLLER; i++)
        EXPECT(run(i, CUF_VARIANT_USUAL) == 8);
    EXPECT(FAKE(copies) + FAKE(launches) == before + (2 * (POLLER - 1))); // with their results
}

static void test_graph_loads_readers(void) {
    start_again();
    Stream stream;
    Graph graph;
    Array bound;
    EXPECT(cuf_stream_create(&stream) == 0 && cuf_set_default_stream_(LONG(stream)) == 0);
    EXPECT(cuf_stream_begin_capture_(LONG(stream), NULL) == 0);
    cuf_bind_(describe(&bound, NULL, INTEGER, sizeof(int), 0), &constant, NULL, NULL, "");
    cuf_assign_section_(&bound.d, CUF_MEMORY_CONSTANT, INT(9), CUF_MEMORY_HOST, "");
    EXPECT(cuf_stream_end_capture_(LONG(stream), &graph) == 0);
    int loads = FAKE(loads);
    EXPECT(loads == CUF_VARIANT_COUNT * (KERNELS - 1));
    EXPECT(run(CALLER, CUF_VARIANT_GENERAL) == 9 && FAKE(loads) == loads);
    EXPECT(cuf_graph_destroy(graph) == 0 && cuf_stream_destroy_(LONG(stream)) == 0);
}

static void test_timing_event(void) {
    start_again();
    Event event;
    EXPECT(cuf_event_create(&event) == 0 && FAKE(loads) == KERNELS);
    EXPECT(run(LONG_KERNEL, CUF_VARIANT_USUAL) == 5 && FAKE(loads) == KERNELS);
    EXPECT(cuf_event_destroy(event) == 0);
}

static void test_poll_loads_file(void) {
    start_again();
    EXPECT(run(POLLER, CUF_VARIANT_USUAL) == 5 && FAKE(loads) == CUF_VARIANT_COUNT * KERNELS);
}

static void test_machine_code(void) {
    static const CufMachineCode codes[] = {
        {80, 1, "copy in the first"}, {80, 2, "wrong"}, {80, 3, "copy in the third"}, {90, 4, ""}};
    static const int parts[] = {0, 1, 1, 2, 3, 4};
    start_again();
    image.machine_codes = codes;
    image.machine_code_count = 4;
    for (int i = 0; i < 6; i++)
        kernels[i].part = parts[i];
    EXPECT(run(1, CUF_VARIANT_USUAL) == 5 && ran("first"));
    EXPECT(run(2, CUF_VARIANT_USUAL) == 5 && ran("first") && FAKE(loads) == 1);
    EXPECT(run(4, CUF_VARIANT_USUAL) == 5 && ran("third") && SHARED(compilations) == 0);
    EXPECT(run(1, CUF_VARIANT_GENERAL) == 5 && ran("$1_general"));
    EXPECT(run(3, CUF_VARIANT_USUAL) == 5 && ran("$3_usual"));
    EXPECT(run(5, CUF_VARIANT_USUAL) == 5 && ran("$5_usual"));
    EXPECT(run(6, CUF_VARIANT_USUAL) == 5 && ran("$6_usual"));
    image.machine_code_count = 0;
}

static void await_compilations(int count) {
    while (SHARED(compilations) < count || SHARED(compiling))
        usleep(1000);
    EXPECT(SHARED(compilations) == count);
}

// Two spare threads take the next eight kernels, but not one that is much longer than those needed.
static void test_ahead(void) {
    start_again();
    SHARED(compile_milliseconds) = 200;
    run(0, CUF_VARIANT_USUAL);
    SHARED(compile_milliseconds) = 1;
    await_compilations(1 + 7);
    EXPECT(SHARED(most_compiling) == 3 && FAKE(loads) == 1);
    EXPECT(run(2, CUF_VARIANT_USUAL) == 5 && ran("$2_usual"));
    await_compilations(1 + 7 + 2);

    // A launch does not wait behind the threads that are ahead, and nor does a child's exit.
    SHARED(holds) = 1;
    SHARED(compile_milliseconds) = 200;
    EXPECT(run(FIRST_HELD - 1, CUF_VARIANT_USUAL) == 5);
    while (SHARED(compiling) < 2)
        usleep(1000);
    SHARED(compile_milliseconds) = 30;
    EXPECT(run(30, CUF_VARIANT_USUAL) == 5 && run(20, CUF_VARIANT_USUAL) == 5);
    EXPECT(SHARED(compiling) == 2);
    int status = 1;
    pid_t child = fork();
    if (child == 0) {
        SHARED(compiling) = 0;
        exit(0);
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    SHARED(holds) = 0;

    // The stand-in stops at a reset or an exit under a compilation.
    start_again();
    run(0, CUF_VARIANT_USUAL);
    cuf_unregister_image(&image);
    cuf_register_image(&image);
    run(0, CUF_VARIANT_USUAL);
}

int main(int count, char **words) {
    write_image();
    cuf_register_image(&callee);
    cuf_register_image(&image);
    if (strcmp(words[count - 1], "ahead") == 0) {
        test_ahead();
        return 0;
    }
    SHARED(compile_milliseconds) = count > 1 ? 0 : 20;
    test_cuts();
    EXPECT(SHARED(compilations) == (count > 1 ? 0 : 2)); // there is no spare core
    SHARED(compile_milliseconds) = 0;
    test_later_variant_gets_settings();
    test_large_blocks();
    test_constant();
    test_graph_loads_readers();
    test_timing_event();
    test_poll_loads_file();
    test_machine_code();
    return 0;
}
