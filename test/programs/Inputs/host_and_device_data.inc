! Each macro evaluates its text on the device's variables, and on the host's of the same names. The
! including file defines DATA, their declarations.
#define ON(side, ...) block; use side; __VA_ARGS__; end block
#define SAME(e) ON(on_device, call keep(cmplx(e, kind=8))); ON(on_host, call agree(cmplx(e, kind=8), __LINE__))
#define TRUTH(e) SAME(merge(1, 0, e))
#define BOTH(...) ON(on_device, __VA_ARGS__); ON(on_host, __VA_ARGS__)
#define AFTER(text, v) BOTH(text); SAME(v)

module on_host
#define MEMORY
  DATA
#undef MEMORY
end module

module on_device
#define MEMORY , device
  DATA
end module

module comparisons
  use ieee_arithmetic
  implicit none
  complex(8), allocatable :: kept(:)
  integer, allocatable :: kept_shape(:)
  integer :: checked = 0, wrong = 0
  real(8) :: tolerance = 0
contains
  subroutine keep(x)
    complex(8), intent(in) :: x(..)
    kept_shape = max(shape(x), 0) ! gfortran 12 gives -1 for an empty temporary
    kept = [complex(8) ::]
    if (any(kept_shape == 0)) return
    select rank (x)
    rank (0)
      kept = [x]
    rank (1)
      kept = [x]
    rank (2)
      kept = [x]
    rank (3)
      kept = [x]
    end select
  end subroutine

  subroutine agree(x, line)
    complex(8), intent(in) :: x(..)
    integer, intent(in) :: line
    complex(8) :: first(size(kept))
    checked = checked + 1
    first = kept
    if (all(max(shape(x), 0) == kept_shape)) then
      call keep(x)
      if (all(first == kept .or. abs(first - kept) < tolerance*abs(kept) .or. &
              (ieee_is_nan(first%re) .and. ieee_is_nan(kept%re)))) return
    end if
    wrong = wrong + 1
    print *, 'line', line, first(:min(4, size(first))), 'for', kept(:min(4, size(kept)))
  end subroutine
end module
