! What the programs of many cases share; cases.cuh is the same for their twins. A case is a
! statement in `do while (repeating(NAME))`, and then a call of `report`. The runner,
! test/harness/lockstep.py, has a program and its twin take turns, and compares their checksums.
!
!   The program prints    The runner answers
!   least BYTES FLOPS     (only where the case calls `least`)
!   case NAME             How often to run the statement
!   tuning                (only while the runtime is)
!   ms TIME               The same again, or 0 to end the case
!   checksum VALUE
!
! CUDA's attributes are on `!@cuf` lines, so gfortran can build a twin that needs no GPU.
module cases
  use cudafor
  use harness
  use, intrinsic :: iso_fortran_env, only: output_unit
  implicit none
  private
  public :: wp, start, fill, least, repeating, report, report_array

#ifdef SINGLE
  integer, parameter :: wp = 4
#else
  integer, parameter :: wp = 8
#endif

#ifdef _CUDA
  interface
    logical(1) function cuf_is_tuning() bind(C)
    end function
  end interface
#endif

contains

  ! Gives the number of elements, and the side of a square and edge of a cube with about as many.
  subroutine start(n, side, edge)
    integer, intent(out) :: n, side
    integer, intent(out), optional :: edge
    call print_device()
    n = problem_size(1000)
    side = nint(sqrt(dble(n)))
    if (present(edge)) edge = nint(n**(1d0 / 3))
  end subroutine

  ! With numbers from -0.75 to 0.25, which are a hash of their position and the seed, and `plus`.
  subroutine fill(x, count, seed, plus)
    integer, value :: count, seed
    integer, intent(in), optional :: plus
    real(wp), intent(out) :: x(count)
    !@cuf attributes(device) :: x
    integer(8), parameter :: prime = 2147483647
    real(8) :: lowest
    integer :: i
    lowest = -0.75d0
    if (present(plus)) lowest = lowest + plus
    !$cuf kernel do
    do i = 1, count
      x(i) = mod(mod(48271_8 * i + 123456789_8 * seed, prime)**2, prime) / 2d0**31 + lowest
    end do
  end subroutine

  ! The work that no compiler could spare the next case: for each of so many points, the words that
  ! must pass to or from memory, and the arithmetic as written. A division or a root counts as one.
  subroutine least(points, words, flops)
    integer, intent(in) :: points
    real, intent(in) :: words, flops
    print '(a, 2es14.6)', 'least ', dble(points) * words * wp, dble(points) * flops
  end subroutine

  ! Times each batch by the host's clock, from an idle device until it is idle again.
  logical function repeating(name)
    character(*), intent(in) :: name
    integer, save :: left = 0
    integer(8), save :: began
    integer(8) :: now, rate
    if (left <= 1) then
      call require(cudaDeviceSynchronize())
      call system_clock(now, rate)
      call require(cudaGetLastError())
      if (left == 0) print '(2a)', 'case ', name
      !@cuf if (cuf_is_tuning()) print '(a)', 'tuning'
      if (left == 1) print '(a, es14.7)', 'ms ', 1d3 * (now - began) / rate
      flush (output_unit)
      read *, left
      call system_clock(began)
    else
      left = left - 1
    end if
    repeating = left > 0
  end function

  subroutine report(checksum)
    real(8), intent(in) :: checksum
    print '(a, es24.16)', 'checksum ', checksum
    flush (output_unit)
  end subroutine

  ! Every element counts, with a weight for its position. The array is then filled afresh, so that
  ! the next case cannot pass on this one's result. `times` is a scalar result to check as well.
  subroutine report_array(x, count, times)
    integer, value :: count
    real(wp), intent(in), optional :: times
    real(wp), intent(inout) :: x(count)
    !@cuf attributes(device) :: x
    real(8) :: checksum
    integer :: i
    checksum = 0
    !$cuf kernel do
    do i = 1, count
      checksum = checksum + (1 + mod(i, 1009)) * dble(x(i))
    end do
    if (present(times)) checksum = checksum * times
    call report(checksum)
    call fill(x, count, 0)
  end subroutine

end module
