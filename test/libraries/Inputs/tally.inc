! Counts comparisons with values that plain Fortran computes, and prints those that fail.
module tally
  implicit none
  integer :: passed = 0, failed = 0
contains
  subroutine compare(name, actual, expected, precision)
    character(*), intent(in) :: name
    complex(8), intent(in) :: actual(:), expected(:)
    integer, intent(in) :: precision
    real(8) :: tolerance
    tolerance = merge(1d-4, 1d-12, precision == 4)*max(1d0, maxval(abs(expected)))
    if (size(actual) == size(expected) .and. all(abs(actual - expected) <= tolerance)) then
      passed = passed + 1
    else
      failed = failed + 1
      print *, 'wrong: ', name, maxval(abs(actual - expected))
    end if
  end subroutine

  subroutine succeed(status, line)
    integer, intent(in) :: status, line
    if (status == 0) return
    failed = failed + 1
    print *, 'status', status, 'on line', line
  end subroutine

  subroutine report(name)
    character(*), intent(in) :: name
    print '(a, 1x, i0, a, i0, a)', name, passed, ' right, ', failed, ' wrong'
    passed = 0
    failed = 0
  end subroutine
end module
