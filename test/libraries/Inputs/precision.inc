! The start of a subroutine of checks in one precision. Its includer defines TYPE and WP.
  use cudafor
  use tally
  implicit none
  integer, parameter :: n = 5, m = 4, k = 3
  TYPE(WP), parameter :: zero = 0, one = 1, alpha = cmplx(1.5, -0.5), beta = cmplx(-0.25, 2)
  TYPE(WP) :: a(n, n), b(n, n), c(n, n), x(n), y(n), full(n, n), upper(n, n), sym(n, n), herm(n, n), eye(n, n)
  TYPE(WP), device :: a_d(n, n), b_d(n, n), c_d(n, n), x_d(n), y_d(n)
  integer :: i, j
#define H(matrix) conjg(transpose(cmplx(matrix, kind=WP)))
#define SAME(name, actual, expected) call compare(name, [cmplx(actual, kind=8)], [cmplx(expected, kind=8)], WP)
#define OK(status) call succeed(status, __LINE__)
#define RESET a_d = a; b_d = b; c_d = c; x_d = x; y_d = y
#define SET_UP \
  do j = 1, n; do i = 1, n; \
    a(i, j) = cmplx(sin(real(i + 3*j)), cos(real(2*i - j))) + merge(6, 0, i == j); \
    b(i, j) = cmplx(cos(real(i*j)), sin(real(i - 2*j))); c(i, j) = cmplx(i - j, 0.5*i); \
    eye(i, j) = merge(1, 0, i == j); upper(i, j) = merge(a(i, j), zero, i <= j); \
  end do; x(j) = cmplx(j - 2.25, 1 - 0.5*j); y(j) = cmplx(0.5*j, j - 3); end do; \
  sym = upper + transpose(upper) - eye*a; herm = upper + H(upper) - eye*real(a); RESET
