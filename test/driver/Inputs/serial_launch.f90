! Lets gfortran run a kernel that has no barriers, a thread at a time.
module serial_launch
  implicit none
  type dim3
    integer :: x, y, z
  end type
  type(dim3) :: threadIdx, blockIdx, blockDim, gridDim
  integer, private :: started = 0
  private :: as_dim3, position
contains
  ! Sets the indices for the next thread of the launch. False when all have run.
  logical function next_thread(grid, block)
    class(*), intent(in) :: grid, block
    integer :: threads
    gridDim = as_dim3(grid)
    blockDim = as_dim3(block)
    threads = blockDim%x * blockDim%y * blockDim%z
    threadIdx = position(mod(started, threads), blockDim)
    blockIdx = position(started / threads, gridDim)
    next_thread = blockIdx%z <= gridDim%z
    started = merge(started + 1, 0, next_thread)
  end function

  real(8) function atomicadd(total, term) result(old)
    real(8), intent(inout) :: total
    real(8), intent(in) :: term
    old = total
    total = total + term
  end function

  type(dim3) function as_dim3(extents)
    class(*), intent(in) :: extents
    select type (extents)
    type is (integer)
      as_dim3 = dim3(extents, 1, 1)
    type is (dim3)
      as_dim3 = extents
    end select
  end function

  type(dim3) function position(number, box)
    integer, intent(in) :: number
    type(dim3), intent(in) :: box
    position = dim3(mod(number, box%x) + 1, mod(number / box%x, box%y) + 1, &
                    number / (box%x * box%y) + 1)
  end function
end module
