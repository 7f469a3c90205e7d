! The routines that take a handle. V gives a name cuBLAS's prefix for the precision.
  use cublas_v2
#include "precision.inc"
  type(cublasHandle) :: h
  TYPE(WP) :: many(n, n, 2), got(n, n, 2)
  TYPE(WP), device :: many_d(n, n, 2), got_d(n, n, 2)
  type(c_devptr), device :: of_many(2), of_got(2)
  integer, device :: pivots_d(n, 2), infos_d(2)
  integer :: infos(2), info
  SET_UP
  OK(cublasCreate(h))
  many(:, :, 1) = a; many(:, :, 2) = a(n:1:-1, :); many_d = many
  of_many = [c_devloc(many_d(1, 1, 1)), c_devloc(many_d(1, 1, 2))]
  of_got = [c_devloc(got_d(1, 1, 1)), c_devloc(got_d(1, 1, 2))]

  OK(V(trmm)(h, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, n, alpha, a_d, n, b_d, n, c_d, n))
  full = c_d; SAME('trmm', full, alpha*matmul(upper, b))
  full = b_d; SAME('trmm keeps B', full, b)
  OK(V(geam)(h, CUBLAS_OP_C, CUBLAS_OP_N, n, n, alpha, a_d, n, beta, b_d, n, c_d, n))
  full = c_d; SAME('geam', full, alpha*H(a) + beta*b)
  OK(V(geam)(h, 'N', 'T', n, n, one, a_d, n, one, b_d, n, c_d, n))
  full = c_d; SAME('geam with letters', full, a + transpose(b))
  OK(V(dgmm)(h, CUBLAS_SIDE_RIGHT, n, n, a_d, n, x_d, 1, c_d, n))
  full = c_d; SAME('dgmm', full, a*spread(x, 1, n))

  OK(V(gemmStridedBatched)(h, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, alpha, many_d, n, n*n, b_d, n, 0, zero, got_d, n, n*n, 2))
  got = got_d; SAME('strided', got, ([(alpha*matmul(many(:, :, i), b), i = 1, 2)]))
  OK(V(gemmBatched)(h, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, one, of_many, n, of_many, n, zero, of_got, n, 2))
  got = got_d; SAME('batched', got, ([(matmul(transpose(many(:, :, i)), many(:, :, i)), i = 1, 2)]))
  OK(cublasGemmEx(h, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, alpha, a_d, DATA, n, b_d, cudaDataType(DATA), n, zero, c_d, DATA, n, DATA, CUBLAS_GEMM_DEFAULT))
  full = c_d; SAME('gemmEx', full, alpha*matmul(a, b))

  OK(V(matinvBatched)(h, n, of_many, n, of_got, n, infos_d, 2))
  got = got_d; SAME('matinv', matmul(got(:, :, 2), many(:, :, 2)), eye)
  OK(V(getrfBatched)(h, n, of_many, n, pivots_d, infos_d, 2))
  infos = infos_d; SAME('getrf', infos, ([0, 0]))
  got_d = zero
  OK(V(getriBatched)(h, n, of_many, n, pivots_d, of_got, n, infos_d, 2))
  got = got_d; SAME('getri', ([(matmul(got(:, :, i), many(:, :, i)), i = 1, 2)]), ([eye, eye]))
  got = reshape([(matmul(many(:, :, i), b), i = 1, 2)], shape(got)); got_d = got
  OK(V(getrsBatched)(h, CUBLAS_OP_N, n, n, of_many, n, pivots_d, of_got, n, info, 2))
  got = got_d; SAME('getrs', got, ([b, b]))
  OK(cublasDestroy(h))
