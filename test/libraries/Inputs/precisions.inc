! A program that runs the checks in the file CHECKS for each precision.
#include "tally.inc"
#define JOIN(a, b) JOINED(a, b)
#define JOINED(a, b) a##b
#define P(name) JOIN(LETTER, name)
#define V(name) JOIN(PREFIX, P(name))
#define HE(name) JOIN(PREFIX, P(JOIN(BY_TYPE(sy, he), name)))
#define HP(name) P(JOIN(BY_TYPE(s, h), name))
#define UN(name) V(JOIN(BY_TYPE(or, un), name))
#define TYPE BY_TYPE(real, complex)
#define AMAX JOIN(i, P(amax))
#define AMIN JOIN(i, P(amin))
#define ASUM JOIN(BY_PRECISION(s, d, sc, dz), asum)
#define NRM2 JOIN(BY_PRECISION(s, d, sc, dz), nrm2)
#define ROT JOIN(BY_PRECISION(s, d, cs, zd), rot)
#define DOTC P(BY_TYPE(dot, dotc))
#define DOTU P(BY_TYPE(dot, dotu))
#define GERC P(BY_TYPE(ger, gerc))
#define BY_TYPE(for_real, for_complex) BY_PRECISION(for_real, for_real, for_complex, for_complex)
#define LETTER BY_PRECISION(s, d, c, z)
#define WP BY_PRECISION(4, 8, 4, 8)
#define DATA BY_PRECISION(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F)

#define BY_PRECISION(first, second, third, fourth) first
subroutine check_s
#include CHECKS
end
#undef BY_PRECISION
#define BY_PRECISION(first, second, third, fourth) second
subroutine check_d
#include CHECKS
end
#undef BY_PRECISION
#define BY_PRECISION(first, second, third, fourth) third
subroutine check_c
#include CHECKS
end
#undef BY_PRECISION
#define BY_PRECISION(first, second, third, fourth) fourth
subroutine check_z
#include CHECKS
end

program precisions
  use tally
  call check_s; call report('s')
  call check_d; call report('d')
  call check_c; call report('c')
  call check_z; call report('z')
end
