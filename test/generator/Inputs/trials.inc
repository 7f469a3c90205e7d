! What every generated executable has: the types and random values of its data, and its tally.
module trials
  implicit none
  type inner
    logical(1) :: l
    complex :: z
  end type
  type item
    integer(2) :: k
    real(8) :: x
    integer :: w(0:3)
    type(inner) :: part
  end type
  integer, parameter :: sizes(*) = N_VALUES, strides(*) = S_VALUES
  integer(8) :: state = 88172645463325252_8
  integer :: seed, run, shown, programs = 0, failures = 0
contains
  integer(8) function random_bits()
    state = ieor(state, shiftl(state, 13))
    state = ieor(state, shiftr(state, 7))
    state = ieor(state, shiftl(state, 17))
    random_bits = state
  end function

  ! Zeros and ties must be common.
  integer function small()
    integer :: limit
    limit = merge(2, SMALL, btest(random_bits(), 20))
    small = int(modulo(random_bits(), 2_8*limit + 1)) - limit
  end function

  real function quarters()
    quarters = small()
    if (btest(random_bits(), 20)) quarters = quarters/4
  end function

  complex function pair()
    pair%re = quarters()
    pair%im = quarters()
  end function

  ! An argument on the command line selects one seed.
  logical function starts(which)
    integer, intent(in) :: which
    character(20) :: word
    seed = which
    call get_command_argument(1, word)
    if (word /= '') read (word, *) seed
    starts = seed == which
    shown = 0
  end function

  subroutine count_program()
    programs = programs + 1
    if (shown > 0) failures = failures + 1
  end subroutine

  subroutine finish()
    print '(i0, a, i0, a)', programs, ' programs, ', failures, ' differ'
    if (failures > 0 .or. programs == 0) stop 1, quiet=.true.
  end subroutine
end module
