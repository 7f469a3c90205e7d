! Runs a whole program twice on the same data. What the oracle passes to the check_ routines is
! recorded, and what the program under test passes is compared with that.
! A referee's program has only an oracle, and writes its record to the file 'answers'. A program
! with no oracle reads that.
module records
  use trials
  implicit none
  integer, parameter :: lengths(*) = M_VALUES
  type tally
    integer :: count = 7
  end type
  abstract interface
    subroutine program_by_seed(seed, n, s, m)
      integer, value :: seed, n, s, m
    end subroutine
  end interface
  integer(8), allocatable, private :: answers(:)
  integer, private :: used
  logical, private :: is_recording
contains
  subroutine check_word(name, position, word, is_real)
    character(*), intent(in) :: name
    integer, intent(in) :: position
    integer(8), intent(in) :: word
    logical, intent(in) :: is_real
    used = used + 1
    if (used > size(answers)) answers = [answers, answers]
    if (is_recording) answers(used) = word
    if (answers(used) == word) return
    shown = shown + 1
    if (shown > 3) return
    write (*, '(4(a, i0), 3a, i0, a)', advance='no') 'seed ', seed, ': n = ', sizes(run), &
      ', s = ', strides(run), ', m = ', lengths(run), ': ', name, ', element ', position, ', is'
    if (is_real) then
      print *, transfer(word, 1d0), 'not', transfer(answers(used), 1d0)
    else
      print *, word, 'not', answers(used)
    end if
  end subroutine

  ! The sign of a zero depends on how it was computed.
  subroutine check_real(name, position, x)
    character(*), intent(in) :: name
    integer, intent(in) :: position
    real(8), intent(in) :: x
    call check_word(name, position, merge(0_8, transfer(x, 0_8), x == 0), .true.)
  end subroutine

  subroutine run_once(program, records)
    procedure(program_by_seed) :: program
    logical, intent(in) :: records
    state = 88172645463325252_8 + 1000003_8*seed + run
    used = 0
    is_recording = records
    call program(seed, sizes(run), strides(run), lengths(run))
  end subroutine

  subroutine try(which, oracle, tested)
    integer, intent(in) :: which
    procedure(program_by_seed), optional :: oracle, tested
    integer, parameter :: file = 10
    if (.not. starts(which)) return
    if (.not. allocated(answers)) answers = [0_8]
    if (programs == 0 .and. (present(oracle) .neqv. present(tested))) &
      open (file, file='answers', access='stream')
    do run = 1, size(sizes)
      if (present(oracle)) then
        call run_once(oracle, .true.)
      else
        read (file) used
        answers = spread(0_8, 1, used + 1)
        read (file) answers(:used)
      end if
      if (present(tested)) then
        call run_once(tested, .false.)
      else
        write (file) used, answers(:used)
      end if
    end do
    call count_program()
  end subroutine
end module
