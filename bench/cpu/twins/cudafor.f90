! As much of cudafor as ../../harness.cuf uses, so that gfortran can compile that for the twins.
module cudafor
  implicit none
  integer, parameter :: cudaSuccess = 0
  type cudaEvent
    integer(8) :: ticks
  end type
  type cudaDeviceProp
    character(40) :: name
  end type
contains
  integer function cudaEventCreate(event) result(status)
    type(cudaEvent), intent(out) :: event
    event%ticks = 0
    status = cudaSuccess
  end function

  integer function cudaEventRecord(event, stream) result(status)
    type(cudaEvent), intent(out) :: event
    integer, intent(in) :: stream
    call system_clock(event%ticks)
    status = cudaSuccess
  end function

  integer function cudaEventElapsedTime(milliseconds, first, last) result(status)
    real, intent(out) :: milliseconds
    type(cudaEvent), intent(in) :: first, last
    integer(8) :: rate
    call system_clock(count_rate=rate)
    milliseconds = real(1d3 * (last%ticks - first%ticks) / rate)
    status = cudaSuccess
  end function

  integer function cudaGetDeviceProperties(properties, device) result(status)
    use omp_lib, only: omp_get_max_threads
    type(cudaDeviceProp), intent(out) :: properties
    integer, intent(in) :: device
    write (properties%name, '("OpenMP (", i0, " threads)")') omp_get_max_threads()
    status = cudaSuccess
  end function

  integer function cudaGetLastError() result(status)
    status = cudaSuccess
  end function

  integer function cudaDeviceSynchronize() result(status)
    status = cudaSuccess
  end function

  character(5) function cudaGetErrorString(status)
    integer, intent(in) :: status
    cudaGetErrorString = 'error'
  end function
end module
