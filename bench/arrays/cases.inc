! What the programs of this folder share; cases.cuh is the same for their twins. A case is a
! statement in `do while (repeating(NAME))`, and then a call of `report`. The runner,
! test/harness/lockstep.py, has a program and its twin take turns, and compares their checksums.
!
!   The program prints    The runner answers
!   case NAME             How often to run the statement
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
  public :: start, fill, repeating, report, report_array

contains

  ! Gives the number of elements, and the side of a square with about as many.
  subroutine start(n, side)
    integer, intent(out) :: n, side
    call print_device()
    n = problem_size(1000)
    side = nint(sqrt(dble(n)))
  end subroutine

  ! With numbers from -0.75 to 0.25, which are a hash of their position and the seed.
  subroutine fill(x, count, seed)
    integer, value :: count, seed
    real(8), intent(out) :: x(count)
    !@cuf attributes(device) :: x
    integer(8), parameter :: prime = 2147483647
    integer :: i
    !$cuf kernel do
    do i = 1, count
      x(i) = mod(mod(48271_8 * i + 123456789_8 * seed, prime)**2, prime) / 2d0**31 - 0.75d0
    end do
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
  ! the next case cannot pass on this one's result.
  subroutine report_array(x, count)
    integer, value :: count
    real(8), intent(inout) :: x(count)
    !@cuf attributes(device) :: x
    real(8) :: checksum
    integer :: i
    checksum = 0
    !$cuf kernel do
    do i = 1, count
      checksum = checksum + (1 + mod(i, 1009)) * x(i)
    end do
    call report(checksum)
    call fill(x, count, 0)
  end subroutine

end module
