! Each family of BLAS, by its own name, on device arrays. P gives a name the precision's letter.
  use cublas
#include "precision.inc"
  TYPE(WP) :: band(2, n), packed(n*(n + 1)/2), bidiagonal(n, n), z(n)
  TYPE(WP), device :: band_d(2, n), packed_d(n*(n + 1)/2), alpha_d
  logical :: above(n, n)
  SET_UP
  above = upper /= 0
#define VECTOR(name, on_device, expected) z = on_device; SAME(name, z, expected); RESET
#define MATRIX(name, on_device, expected) full = on_device; SAME(name, full, expected); RESET
#define TRIANGLE(name, expected) full = c_d; SAME(name, pack(full, above), pack(expected, above)); RESET
#define OUTER(u, v) spread(u, 2, n)*spread(v, 1, n)
#define CONJ(v) conjg(cmplx(v, kind=WP))

  SAME('amax', AMAX(n, x_d, 1), maxloc(abs(real(x)) + abs(aimag(cmplx(x)))))
  SAME('amin', AMIN(n, x_d, 1), minloc(abs(real(x)) + abs(aimag(cmplx(x)))))
  SAME('asum', ASUM(n, x_d, 1), sum(abs(real(x)) + abs(aimag(cmplx(x)))))
  SAME('nrm2', NRM2(n, a_d(2, 1), n), norm2(abs(a(2, :))))
  SAME('dot', DOTC(n, x_d, 1, a_d(3, :), 1), dot_product(x, a(3, :)))
  SAME('dotu', DOTU(n, x_d, 1, y_d, -1), sum(x*y(n:1:-1)))
  alpha_d = alpha
  call P(axpy)(n, alpha_d, x_d, 1, y_d, 1); VECTOR('axpy', y_d, y + alpha*x)
  call P(scal)(n*n, alpha, a_d, 1); MATRIX('scal', a_d, alpha*a)
  call P(copy)(n, a_d, n + 1, y_d, 1); VECTOR('copy', y_d, ([(a(i, i), i = 1, n)]))
  call P(swap)(n, x_d, 1, y_d, 1); VECTOR('swap', x_d, y)
  call ROT(n, x_d, 1, y_d, 1, real(0.6d0, WP), real(0.8d0, WP)); VECTOR('rot', x_d, 0.6d0*x + 0.8d0*y)

  call P(gemv)('C', n, n, alpha, a_d, n, x_d, 1, beta, y_d, 1); VECTOR('gemv', y_d, alpha*matmul(H(a), x) + beta*y)
  call P(symv)('U', n, alpha, a_d, n, x_d, 1, beta, y_d, 1); VECTOR('symv', y_d, alpha*matmul(sym, x) + beta*y)
  call HE(mv)('u', n, alpha, a_d, n, x_d, 1, beta, y_d, 1); VECTOR('hemv', y_d, alpha*matmul(herm, x) + beta*y)
  call P(trmv)('U', 'N', 'N', n, a_d, n, x_d, 1); VECTOR('trmv', x_d, matmul(upper, x))
  z = matmul(x, upper); y_d = z
  call P(trsv)('U', 'T', 'N', n, a_d, n, y_d, 1); VECTOR('trsv', y_d, x)
  call GERC(n, n, alpha, x_d, 1, y_d, 1, c_d, n); MATRIX('ger', c_d, c + alpha*OUTER(x, CONJ(y)))
  c_d = herm
  call HE(r)('U', n, real(2, WP), x_d, 1, c_d, n); TRIANGLE('her', herm + 2*OUTER(x, CONJ(x)))
  c_d = herm
  call HE(r2)('U', n, one, x_d, 1, y_d, 1, c_d, n)
  TRIANGLE('her2', herm + OUTER(x, CONJ(y)) + OUTER(y, CONJ(x)))

  packed = pack(herm, above); packed_d = packed
  call HP(pmv)('U', n, alpha, packed_d, x_d, 1, zero, y_d, 1); VECTOR('hpmv', y_d, alpha*matmul(herm, x))
  call P(tpmv)('U', 'N', 'N', n, packed_d, x_d, 1)
  z = x_d; SAME('tpmv', z, matmul(merge(herm, zero, above), x))
  call P(tpsv)('U', 'N', 'N', n, packed_d, x_d, 1); VECTOR('tpsv', x_d, x)
  call HP(pr)('U', n, real(2, WP), x_d, 1, packed_d)
  packed = packed_d; SAME('hpr', packed, pack(herm + 2*OUTER(x, CONJ(x)), above))

  band(1, :) = [zero, (herm(i, i + 1), i = 1, n - 1)]; band(2, :) = [(herm(i, i), i = 1, n)]; band_d = band
  bidiagonal = merge(herm, zero, reshape([((j == i .or. j == i + 1, i = 1, n), j = 1, n)], [n, n]))
  call P(gbmv)('N', n, n, 0, 1, one, band_d, 2, x_d, 1, zero, y_d, 1); VECTOR('gbmv', y_d, matmul(bidiagonal, x))
  call HP(bmv)('U', n, 1, one, band_d, 2, x_d, 1, zero, y_d, 1)
  VECTOR('hbmv', y_d, matmul(bidiagonal + H(bidiagonal) - eye*herm, x))
  call P(tbmv)('U', 'N', 'N', n, 1, band_d, 2, x_d, 1); z = x_d; SAME('tbmv', z, matmul(bidiagonal, x))
  call P(tbsv)('U', 'N', 'N', n, 1, band_d, 2, x_d, 1); VECTOR('tbsv', x_d, x)

  call P(gemm)('Transpose', 'n', m, 2, k, alpha, a_d(2, 1), n, b_d, n, beta, c_d(2, 3), n)
  full = c_d; SAME('gemm', full(2:, 3:4), alpha*matmul(transpose(a(2:4, :m)), b(:k, :2)) + beta*c(2:, 3:4)); RESET
  call P(symm)('R', 'U', n, n, alpha, a_d, n, b_d, n, beta, c_d, n); MATRIX('symm', c_d, alpha*matmul(b, sym) + beta*c)
  call HE(mm)('L', 'U', n, n, alpha, a_d, n, b_d, n, beta, c_d, n); MATRIX('hemm', c_d, alpha*matmul(herm, b) + beta*c)
  call P(syrk)('U', 'T', n, k, alpha, a_d, n, beta, c_d, n)
  TRIANGLE('syrk', alpha*matmul(transpose(a(:k, :)), a(:k, :)) + beta*c)
  call HE(rk)('U', 'N', n, n, real(2, WP), a_d, n, real(0, WP), c_d, n); TRIANGLE('herk', 2*matmul(a, H(a)))
  call HE(r2k)('U', 'N', n, n, one, a_d, n, b_d, n, real(0, WP), c_d, n)
  TRIANGLE('her2k', matmul(a, H(b)) + matmul(b, H(a)))
  call P(trmm)('L', 'U', 'N', 'U', n, n, alpha, a_d, n, b_d, n)
  MATRIX('trmm', b_d, alpha*matmul(upper - eye*a + eye, b))
  full = matmul(b, upper); c_d = full
  call P(trsm)('R', 'U', 'N', 'N', n, n, alpha, a_d, n, c_d, n); MATRIX('trsm', c_d, alpha*b)
