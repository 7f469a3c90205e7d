program triad_twin
  use harness
  implicit none
  real(KIND), allocatable :: a(:), b(:), c(:)
  integer :: n

  n = problem_size(2**24)
  allocate (a(n), b(n), c(n))
  call random_number(b)
  call random_number(c)
  a = real(poison(), KIND)
  do while (timing())
    call triad(a, b, c, real(3, KIND))
  end do
  call check(n, dble(a), b + 3d0 * c, 8d0 * epsilon(a))
contains
  subroutine triad(a, b, c, scale)
    real(KIND), intent(out), contiguous :: a(:)
    real(KIND), intent(in), contiguous :: b(:), c(:)
    real(KIND), value :: scale
    integer :: i
    !$omp parallel do simd
    do i = 1, size(a)
      a(i) = b(i) + scale * c(i)
    end do
  end subroutine
end program
