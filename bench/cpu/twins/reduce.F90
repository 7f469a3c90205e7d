! Without SIMD, gfortran would keep the order of the sum, and not vectorise it.
program reduce_twin
  use harness
  implicit none
  real, allocatable :: a(:)
  real :: total
  integer :: n, i

  n = problem_size(2**24)
  allocate (a(n))
  call random_number(a)
  do while (timing())
    total = 0
#ifdef LARGEST
    !$omp parallel do simd reduction(max:total)
    do i = 1, n
      total = max(total, abs(a(i) - 0.5))
    end do
  end do
  call check(1, [dble(total)], [dble(maxval(abs(a - 0.5)))], 0d0)
#else
    !$omp parallel do simd reduction(+:total)
    do i = 1, n
      total = total + a(i)
    end do
  end do
  call check(1, [dble(total)], [sum(dble(a))], 1d-3)
#endif
end program
