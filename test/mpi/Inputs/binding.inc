! One source serves mpi_f08 (-DF08), mpif.h (-DHEADER) and the module mpi.
#if defined(F08)
#define USE_MPI use mpi_f08
#define HANDLE(name) type(name)
#define STATUS_TYPE type(mpi_status)
#else
#define USE_MPI use mpi_binding
#define HANDLE(name) integer
#define STATUS_TYPE integer, dimension(mpi_status_size)
module mpi_binding
#ifdef HEADER
  include 'mpif.h'
#else
  use mpi
#endif
end module
#endif

module checks
  USE_MPI
  implicit none
  integer :: rank, ranks, left, right, error, passed = 0
contains
  subroutine begin()
    call mpi_init(error)
    call mpi_comm_rank(mpi_comm_world, rank, error)
    call mpi_comm_size(mpi_comm_world, ranks, error)
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
  end subroutine

  subroutine expect(name, on_device, wanted)
    character(*), intent(in) :: name
    integer, intent(in) :: wanted(:)
    integer, device :: on_device(size(wanted))
    integer :: got(size(wanted))
    got = on_device
    if (any(got /= wanted)) then
      print '(*(g0, 1x))', 'rank', rank, name, 'gave', got, 'and not', wanted
      error stop
    end if
    passed = passed + 1
  end subroutine

  subroutine use_once(request)
    HANDLE(mpi_request) :: request
    call mpi_start(request, error)
    call mpi_wait(request, mpi_status_ignore, error)
    call mpi_request_free(request, error)
  end subroutine

  subroutine finish()
    call mpi_barrier(mpi_comm_world, error)
    if (rank == 0) print '(i0, a)', passed, ' checks passed'
    call mpi_finalize(error)
  end subroutine
end module
