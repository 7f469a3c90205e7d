! Each factorisation is multiplied out again. V, HE and UN give names cuSOLVER's prefixes.
  use cusolverDn
#include "precision.inc"
  type(cusolverDnHandle) :: h
  type(cusolverDnParams) :: params
  type(cusolverDnSyevjInfo) :: jacobi
  TYPE(WP), device, allocatable :: work(:)
  TYPE(WP) :: metric(n, n), q(n, n)
  real(WP) :: w(n), all_w(n), e(n)
  real(WP), device :: w_d(n), e_d(n)
  integer, device :: info, pivots(n)
  integer(8), device :: wide_pivots(n)
  integer(8) :: on_device, on_host
  integer(1), device, allocatable :: bytes_d(:)
  integer(1), allocatable :: bytes(:)
  integer :: lwork, found
  integer, parameter :: u = CUBLAS_FILL_MODE_UPPER, vectors = CUSOLVER_EIG_MODE_VECTOR
#define SIZED(call) OK(call); if (allocated(work)) deallocate (work); allocate (work(max(lwork, 1)))
#define DONE(call) info = -99; OK(call); i = info; OK(i)
#define PAIRS(name, count, right) q = a_d; w = w_d; \
  SAME(name, matmul(herm, q(:, :count)), matmul(right, q(:, :count))*spread(w(:count), 1, n)); \
  SAME(name, matmul(H(q(:, :count)), matmul(right, q(:, :count))), eye(:count, :count))
  SET_UP
  metric = matmul(b, H(b)) + 2*eye
  OK(cusolverDnCreate(h))

  a_d = metric; full = matmul(metric, b); b_d = full
  SIZED(V(potrf_bufferSize)(h, u, n, a_d, n, lwork))
  DONE(V(potrf)(h, u, n, a_d, n, work, lwork, info))
  DONE(V(potrs)(h, u, n, n, a_d, n, b_d, n, info))
  full = b_d; SAME('potrs', full, b)
  SIZED(V(potri_bufferSize)(h, u, n, a_d, n, lwork))
  DONE(V(potri)(h, u, n, a_d, n, work, lwork, info))
  full = a_d; SAME('potri', matmul(metric, full(:, n)), eye(:, n))
  full = eye; full(3, 3) = -1; a_d = full
  SIZED(V(potrf_bufferSize)(h, u, n, a_d, n, lwork))
  OK(V(potrf)(h, u, n, a_d, n, work, lwork, info))
  i = info; SAME('not definite', i, 3)

  q = a(n:1:-1, :); a_d = q; full = matmul(q, b); b_d = full
  SIZED(V(getrf_bufferSize)(h, n, n, a_d, n, lwork))
  DONE(V(getrf)(h, n, n, a_d, n, work, pivots, info))
  DONE(V(getrs)(h, CUBLAS_OP_N, n, n, a_d, n, pivots, b_d, n, info))
  full = b_d; SAME('getrs', full, b)

  OK(cusolverDnCreateParams(params))
  a_d = q; full = matmul(q, b); b_d = full
  OK(cusolverDnXgetrf_bufferSize(h, params, n, n, cudaDataType(DATA), a_d, n, cudaDataType(DATA), on_device, on_host))
  allocate (bytes_d(on_device), bytes(on_host))
  DONE(cusolverDnXgetrf(h, params, n, n, DATA, a_d, n, wide_pivots, DATA, bytes_d, on_device, bytes, on_host, info))
  DONE(cusolverDnXgetrs(h, params, CUBLAS_OP_N, n, n, DATA, a_d, n, wide_pivots, DATA, b_d, n, info))
  full = b_d; SAME('Xgetrs', full, b)
  OK(cusolverDnDestroyParams(params))

  RESET
  SIZED(V(geqrf_bufferSize)(h, n, n, a_d, n, lwork))
  DONE(V(geqrf)(h, n, n, a_d, n, x_d, work, lwork, info))
  full = a_d; full = merge(full, zero, upper /= 0); c_d = full
  SIZED(UN(mqr_bufferSize)(h, CUBLAS_SIDE_LEFT, CUBLAS_OP_N, n, n, n, a_d, n, x_d, c_d, n, lwork))
  DONE(UN(mqr)(h, CUBLAS_SIDE_LEFT, CUBLAS_OP_N, n, n, n, a_d, n, x_d, c_d, n, work, lwork, info))
  q = c_d; SAME('ormqr', q, a)
  SIZED(UN(gqr_bufferSize)(h, n, n, n, a_d, n, x_d, lwork))
  DONE(UN(gqr)(h, n, n, n, a_d, n, x_d, work, lwork, info))
  q = a_d; SAME('orgqr', matmul(q, full), a)

  a_d = herm
  SIZED(HE(trd_bufferSize)(h, u, n, a_d, n, w_d, e_d, x_d, lwork))
  DONE(HE(trd)(h, u, n, a_d, n, w_d, e_d, x_d, work, lwork, info))
  SIZED(UN(gtr_bufferSize)(h, u, n, a_d, n, x_d, lwork))
  DONE(UN(gtr)(h, u, n, a_d, n, x_d, work, lwork, info))
  q = a_d; w = w_d; e = e_d; full = eye*spread(w, 1, n)
  do i = 1, n - 1
    full(i, i + 1) = e(i); full(i + 1, i) = e(i)
  end do
  SAME('sytrd', matmul(q, matmul(full, H(q))), herm)

  a_d = herm
  SIZED(HE(evd_bufferSize)(h, vectors, u, n, a_d, n, w_d, lwork))
  DONE(HE(evd)(h, vectors, u, n, a_d, n, w_d, work, lwork, info))
  PAIRS('syevd', n, eye)
  all_w = w; a_d = herm
  SIZED(HE(evdx_bufferSize)(h, vectors, CUSOLVER_EIG_RANGE_V, u, n, a_d, n, sum(w(1:2))/2, sum(w(3:4))/2, 0, 0, found, w_d, lwork))
  DONE(HE(evdx)(h, vectors, CUSOLVER_EIG_RANGE_V, u, n, a_d, n, sum(w(1:2))/2, sum(w(3:4))/2, 0, 0, found, w_d, work, lwork, info))
  PAIRS('syevdx', 2, eye)
  SAME('syevdx', ([real(found, WP), w(:2)]), ([real(2, WP), all_w(2:3)]))
  a_d = herm
  OK(cusolverDnCreateSyevjInfo(jacobi))
  SIZED(HE(evj_bufferSize)(h, vectors, u, n, a_d, n, w_d, lwork, jacobi))
  DONE(HE(evj)(h, vectors, u, n, a_d, n, w_d, work, lwork, info, jacobi))
  PAIRS('syevj', n, eye)
  OK(cusolverDnDestroySyevjInfo(jacobi))

  a_d = herm; b_d = metric
  SIZED(HE(gvd_bufferSize)(h, CUSOLVER_EIG_TYPE_1, vectors, u, n, a_d, n, b_d, n, w_d, lwork))
  DONE(HE(gvd)(h, CUSOLVER_EIG_TYPE_1, vectors, u, n, a_d, n, b_d, n, w_d, work, lwork, info))
  PAIRS('sygvd', n, metric)
  all_w = w; a_d = herm; b_d = metric
  SIZED(HE(gvdx_bufferSize)(h, CUSOLVER_EIG_TYPE_1, vectors, CUSOLVER_EIG_RANGE_I, u, n, a_d, n, b_d, n, w(1), w(1), 3, 5, found, w_d, lwork))
  DONE(HE(gvdx)(h, CUSOLVER_EIG_TYPE_1, vectors, CUSOLVER_EIG_RANGE_I, u, n, a_d, n, b_d, n, w(1), w(1), 3, 5, found, w_d, work, lwork, info))
  PAIRS('sygvdx', 3, metric)
  SAME('sygvdx', w(:found), all_w(3:))

  RESET
  SIZED(V(gesvd_bufferSize)(h, n, m, lwork))
  DONE(V(gesvd)(h, 'S', 'A', n, m, a_d, n, w_d, b_d, n, c_d, n, work, lwork, e_d, info))
  q = b_d; full = c_d; w = w_d
  SAME('gesvd', matmul(q(:, :m)*spread(w(:m), 1, n), full(:m, :m)), a(:, :m))
  OK(cusolverDnDestroy(h))
