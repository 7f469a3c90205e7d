module column_kernel
  implicit none
contains
  subroutine diffuse(after, before, mixing, columns, levels, steps)
    integer, value :: columns, levels, steps
    real, intent(out) :: after(columns, levels)
    real, intent(in) :: before(columns, levels), mixing(columns, levels)
    real :: t(levels), upper(levels), scale(levels), lower(levels), above, below
    integer :: i, k, step
    !$omp parallel do private(t, upper, scale, lower, above, below)
    do i = 1, columns
      below = 0
      above = 0
      do k = 1, levels
        t(k) = before(i, k)
        lower(k) = below
        below = mixing(i, k)
        scale(k) = 1 / (1 + below + lower(k) * (1 - above))
        above = below * scale(k)
        upper(k) = above
      end do
      do step = 1, steps
        below = 0
        do k = 1, levels
          below = (t(k) + lower(k) * below) * scale(k)
          t(k) = below
        end do
        above = 0
        do k = levels, 1, -1
          above = t(k) + upper(k) * above
          t(k) = above
        end do
      end do
      after(i, :) = t
    end do
  end subroutine
end module

program column_twin
  use harness
  use column_kernel
  implicit none
  integer, parameter :: levels = 24, steps = 4
  real, allocatable :: before(:, :), mixing(:, :), after(:, :)
  real(8), allocatable :: t(:, :), padded(:, :), m(:, :)
  integer :: n, step

  n = problem_size(2**19)
  allocate (before(n, levels), mixing(n, levels), after(n, levels))
  call random_number(before)
  call random_number(mixing)
  mixing = mixing / 4
  after = real(poison())
  do while (timing())
    call diffuse(after, before, mixing, n, levels, steps)
  end do

  ! An implicit step is undone by an explicit one.
  allocate (padded(n, 0:levels + 1), m(n, 0:levels), source=0d0)
  m(:, 1:) = mixing
  t = after
  do step = 1, steps
    padded(:, 1:levels) = t
    t = t + m(:, :levels - 1) * (t - padded(:, :levels - 1)) + m(:, 1:) * (t - padded(:, 2:))
  end do
  call check(n * levels, t, dble(before), 1d-4)
end program
