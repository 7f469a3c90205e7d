program stencil25_twin
  use harness
  implicit none
  real, parameter :: weights(0:4) = [0.4, 0.04, 0.03, 0.02, 0.01]
  real, allocatable :: u(:, :, :), v(:, :, :)
  real(8), allocatable :: reference(:, :, :)
  real :: total
  integer :: n, i, j, k, r

  n = problem_size(192)
  allocate (u(-3:n + 4, -3:n + 4, -3:n + 4), v(n, n, n))
  call random_number(u)
  v = real(poison())
  do while (timing())
    !$omp parallel do private(total)
    do k = 1, n
      do j = 1, n
        !$omp simd private(total)
        do i = 1, n
          total = weights(0) * u(i, j, k)
          do r = 1, 4
            total = total + weights(r) * (u(i - r, j, k) + u(i + r, j, k) + u(i, j - r, k) + u(i, j + r, k) &
                                          + u(i, j, k - r) + u(i, j, k + r))
          end do
          v(i, j, k) = total
        end do
      end do
    end do
  end do
  reference = dble(weights(0)) * u(1:n, 1:n, 1:n)
  do r = 1, 4
    reference = reference + weights(r) * (dble(u(1 - r:n - r, 1:n, 1:n)) + u(1 + r:n + r, 1:n, 1:n) &
        + u(1:n, 1 - r:n - r, 1:n) + u(1:n, 1 + r:n + r, 1:n) + u(1:n, 1:n, 1 - r:n - r) + u(1:n, 1:n, 1 + r:n + r))
  end do
  call check(n**3, dble(v), reference, 1d-6)
end program
