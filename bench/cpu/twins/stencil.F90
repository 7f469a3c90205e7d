program stencil_twin
  use harness
  implicit none
  real(8), parameter :: centre = 0.4d0, side = 0.1d0
  real(8), allocatable :: u(:, :, :), v(:, :, :)
  integer :: n, i, j, k

  n = problem_size(256)
  allocate (u(0:n + 1, 0:n + 1, 0:n + 1), v(n, n, n))
  call random_number(u)
  v = poison()
  do while (timing())
    !$omp parallel do
    do k = 1, n
      do j = 1, n
        do i = 1, n
          v(i, j, k) = centre * u(i, j, k) + side * (u(i - 1, j, k) + u(i + 1, j, k) &
              + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1))
        end do
      end do
    end do
  end do
  call check(n**3, v, centre * u(1:n, 1:n, 1:n) + side * ( &
      u(0:n - 1, 1:n, 1:n) + u(2:n + 1, 1:n, 1:n) + u(1:n, 0:n - 1, 1:n) + u(1:n, 2:n + 1, 1:n) &
      + u(1:n, 1:n, 0:n - 1) + u(1:n, 1:n, 2:n + 1)), 1d-14)
end program
