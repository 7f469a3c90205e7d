! For three ranks. It is included once for each form of the routines: blocking, non-blocking and persistent.
subroutine SUBROUTINE_NAME()
  use checks
  implicit none
  integer, parameter :: counts(0:2) = [1, 3, 2], places(0:2) = [7, 0, 4]
  integer, parameter :: ones(3) = 1, starts(3) = [0, 3, 6], start_bytes(3) = 4 * starts, place_bytes(3) = 4 * places
  integer :: i, mine(9)
  integer, device :: sent(9), got(9), unused(1)
  HANDLE(mpi_comm) :: world, ring, star, side, bridge
  HANDLE(mpi_datatype) :: int, ints(3)
  HANDLE(mpi_request) :: request

  world = mpi_comm_world
  int = mpi_integer
  ints = int
  mine = [(10 * rank + i, i = 1, 9)]
  sent = mine
  got = mine
  FORM(bcast)(got(2), 2, int, 1, world, DONE
  call check('bcast', [mine(1), 12, 13, mine(4)])
  if (rank == 1) then
    FORM(gather)(sent, 2, int, got, 2, int, 1, world, DONE
    call check('gather', [1, 2, 11, 12, 21, 22, 0])
    FORM(gatherv)(sent, counts(rank), int, got, counts, places, int, 1, world, DONE
    call check('gatherv', [11, 12, 13, 0, 21, 22, 0, 1, 0])
  else
    FORM(gather)(sent, 2, int, unused, 2, int, 1, world, DONE
    FORM(gatherv)(sent, counts(rank), int, unused, counts, places, int, 1, world, DONE
  end if
  FORM(scatter)(sent, 3, int, got, 3, int, 2, world, DONE
  call check('scatter', [[21, 22, 23] + 3 * rank, 0])
  FORM(scatterv)(sent, counts, places, int, got, counts(rank), int, 2, world, DONE
  call check('scatterv', [(20 + places(rank) + i, i = 1, counts(rank)), 0])
  FORM(allgather)(sent, 2, int, got, 2, int, world, DONE
  call check('allgather', [1, 2, 11, 12, 21, 22, 0])
  got(places(rank) + 1:places(rank) + counts(rank)) = mine(:counts(rank))
  FORM(allgatherv)(mpi_in_place, 0, mpi_datatype_null, got, counts, places, int, world, DONE
  call check('allgatherv in place', [11, 12, 13, 0, 21, 22, 0, 1, 0])
  FORM(alltoall)(sent, 2, int, got, 2, int, world, DONE
  call check('alltoall', [[1, 2, 11, 12, 21, 22] + 2 * rank, 0])
  FORM(alltoallv)(sent, ones, starts, int, got, ones, places, int, world, DONE
  call check('alltoallv', [11 + 3 * rank, 0, 0, 0, 21 + 3 * rank, 0, 0, 1 + 3 * rank, 0])
  FORM(alltoallw)(sent, ones, start_bytes, ints, got, ones, place_bytes, ints, world, DONE
  call check('alltoallw', [11 + 3 * rank, 0, 0, 0, 21 + 3 * rank, 0, 0, 1 + 3 * rank, 0])
  FORM(reduce)(sent, got, 2, int, mpi_sum, 0, world, DONE
  call check('reduce', merge([33, 36, 0], 0, rank == 0))
  got = mine
  FORM(allreduce)(mpi_in_place, got(1:9:4), 3, int, mpi_max, world, DONE
  call check('allreduce in place', [21, mine(2:4), 25, mine(6:8), 29])
  FORM(scan)(sent, got, 1, int, mpi_sum, world, DONE
  call check('scan', [sum([(10 * i + 1, i = 0, rank)]), 0])
  FORM(exscan)(sent, got, 1, int, mpi_max, world, DONE
  if (rank == 0) got(1) = -9
  call check('exscan', [10 * rank - 9, 0])
  FORM(reduce_scatter)(sent, got, counts, int, mpi_max, world, DONE
  call check('reduce_scatter', [(20 + sum(counts(:rank - 1)) + i, i = 1, counts(rank)), 0])
  got = mine
  FORM(reduce_scatter_block)(mpi_in_place, got, 3, int, mpi_max, world, DONE
  call check('reduce_scatter_block in place', [21, 22, 23] + 3 * rank)

  call mpi_cart_create(world, 1, [3], [.true.], .false., ring, error)
  FORM(neighbor_allgather)(sent, 2, int, got(6), 2, int, ring, DONE
  call check('neighbours', [0, 0, 0, 0, 0, [1, 2] + 10 * left, [1, 2] + 10 * right])
  if (rank == 0) then
    call mpi_dist_graph_create_adjacent(world, 2, [1, 2], ones, 0, [0], ones, mpi_info_null, .false., star, error)
  else
    call mpi_dist_graph_create_adjacent(world, 0, [0], ones, 1, [0], ones, mpi_info_null, .false., star, error)
  end if
  FORM(neighbor_alltoall)(sent(8), 2, int, got(6), 2, int, star, DONE
  call check('a graph', merge([0, 0, 0, 0, 0, 18, 19, 28, 29], 0, rank == 0))

  ! Rank 0 gathers from the other group, of two.
  call mpi_comm_split(world, min(rank, 1), 0, side, error)
  call mpi_intercomm_create(side, 0, world, merge(1, 0, rank == 0), 0, bridge, error)
  FORM(gather)(sent, 2, int, got, 2, int, merge(mpi_root, 0, rank == 0), bridge, DONE
  call check('an intercommunicator', merge([11, 12, 21, 22, 0], 0, rank == 0))
contains
  subroutine check(name, wanted)
    character(*), intent(in) :: name
    integer, intent(in) :: wanted(:)
    call expect(name, got, wanted)
    got = 0
  end subroutine
end subroutine
#undef SUBROUTINE_NAME
#undef FORM
#undef DONE
