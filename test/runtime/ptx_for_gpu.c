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
    return 0;
}
