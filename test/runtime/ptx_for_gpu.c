// What PTX text becomes for each kind of GPU.
//
// RUN: %cc_rt %s -o %t && %t
#include "Inputs/support.h"
#include "rt/cuda/code/ptx_target.h"

static int count_in(const char *ptx, int architecture, const char *text) {
    char *result = cufrt_ptx_for_gpu(ptx, architecture);
    int count = 0;
    for (const char *at = result; (at = strstr(at, text)); at++)
        count++;
    free(result);
    return count;
}

int main(void) {
    static const char old[] = ".version 6.0\n.target sm_60\n"
                              ".file 1 \"a.entry {\"\n"
                              ".func f()\n{ ret; }\n"
                              ".visible .entry a(\n.param .u32 n\n)\n.maxntid 512\n{ first; }\n"
                              ".weak .entry b() { second; }\n";
    static const char late[] = ".version 10.1\n.target sm_100a\n.entry a() {}\n";
    EXPECT(count_in(old, 61, old) == 1);
    EXPECT(count_in(old, 86, ".version 6.0\n.target sm_70\n") == 1 &&
           !count_in(old, 86, "griddep"));
    EXPECT(count_in(old, 90, ".version 7.8\n.target sm_90\n") == 1);
    EXPECT(count_in(old, 90, "griddep") == 2 && count_in(old, 90, "512\n{\n\tgriddep") == 1);
    EXPECT(count_in(old, 90, "b() {\n\tgriddep") == 1 && count_in(old, 90, " second; }\n") == 1);
    EXPECT(count_in(late, 100, ".version 10.1\n.target sm_100a\n.entry a() {\n\tgriddep") == 1);

    // The wait follows the opening arithmetic, but no access, branch or reading of a clock.
    static const char *const firsts[] = {"ld.global.nc.b32 %r2, [%rd1];", "@%p1 bra $L1;",
                                         "$L1:", "mov.u64 %rd2, %clock64;", "{ // callseq"};
    for (size_t i = 0; i < sizeof firsts / sizeof *firsts; i++) {
        char entry[200];
        snprintf(entry, sizeof entry, ".target sm_60\n.entry a()\n{\n%s\n\t%s\n\tadd.s32 b;\n}\n",
                 "\t.reg .b64 %rd<3>;\n\n\tld.param.b64 %rd1, [p];\n\tadd.s32 a;", firsts[i]);
        EXPECT(count_in(entry, 90, "add.s32 a;\n\tgriddep") == 1);
        EXPECT(count_in(entry, 90, "@never") == 1);
    }
    EXPECT(!count_in("\n.entry a()\n{\n\t@%p1 bra \t$L1;\n\tld;\n$L1:\n\tret;\n}\n", 90, "@never"));
    return 0;
}
