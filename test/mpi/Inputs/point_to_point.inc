subroutine point_to_point()
  use cudafor
  use checks
  implicit none
  integer, parameter :: n = 12, large = 100000
  integer :: i, form, index, count, indices(2), position, mine(n), theirs(n), wanted(n)
  integer, device :: sent(n), got(n), scalar, bytes(4 * n)
  integer, device, allocatable :: long(:, :)
  integer, managed :: shared(n)
  logical :: done
  HANDLE(mpi_request) :: requests(2)
  HANDLE(mpi_message) :: message
  STATUS_TYPE :: status

  mine = [(100 * rank + i, i = 1, n)]
  theirs = mine + 100 * (left - rank)
  !$cuf kernel do
  do i = 1, n
    sent(i) = 100 * rank + i
    got(i) = 0
  end do
  call mpi_sendrecv(sent, n, mpi_integer, right, 0, got, n, mpi_integer, left, 0, mpi_comm_world, status, error)
  call expect('after a kernel', got, theirs)

  got = 0
  call mpi_sendrecv(sent(3), 2, mpi_integer, right, 0, got(5), 6, mpi_integer, left, 0, mpi_comm_world, status, error)
  call expect('a short message', got, [0, 0, 0, 0, theirs(3:4), 0, 0, 0, 0, 0, 0])
  call mpi_sendrecv(sent(1:n:4), 3, mpi_integer, right, 0, got(n:10:-1), 3, mpi_integer, left, 0, mpi_comm_world, &
                    status, error)
  call expect('sections', got(9:), [0, theirs(9:1:-4)])
  call mpi_sendrecv(sent, 99, mpi_integer, mpi_proc_null, 0, got, 99, mpi_integer, mpi_proc_null, 0, &
                    mpi_comm_world, status, error)
  call expect('no peer', got(9:), [0, theirs(9:1:-4)])
  scalar = rank
  call mpi_sendrecv_replace(scalar, 1, mpi_integer, right, 0, left, 0, mpi_comm_world, status, error)
  got(1) = scalar
  call expect('a scalar', got, [left])

  do form = 1, 9
    got = 0
    call mpi_irecv(got, n, mpi_integer, left, form, mpi_comm_world, requests(1), error)
    call mpi_barrier(mpi_comm_world, error) ! so that the receive is not over at once
    call mpi_issend(sent, n, mpi_integer, right, form, mpi_comm_world, requests(2), error)
    done = .false.
    do while (.not. done)
      done = .true.
      select case (form)
      case (1); call mpi_wait(requests(1), mpi_status_ignore, error)
      case (2); call mpi_waitall(2, requests, mpi_statuses_ignore, error)
      case (3); call mpi_waitany(2, requests, index, status, error)
      case (4); call mpi_waitsome(2, requests, count, indices, mpi_statuses_ignore, error)
      case (5); call mpi_test(requests(1), done, status, error)
      case (6); call mpi_testall(2, requests, done, mpi_statuses_ignore, error)
      case (7); call mpi_testany(2, requests, index, done, status, error)
      case (8); call mpi_testsome(2, requests, count, indices, mpi_statuses_ignore, error)
      case (9); call mpi_request_get_status(requests(1), done, status, error)
      end select
      if (form < 9) done = requests(1) == mpi_request_null
    end do
    call expect('wait or test ' // achar(48 + form), got, theirs)
    call mpi_waitall(2, requests, mpi_statuses_ignore, error)
  end do

  ! The temporaries of these sections are gone before the data moves.
  got = 0
  call mpi_irecv(got(1:n:2), 6, mpi_integer, left, 1, mpi_comm_world, requests(1), error)
  call mpi_irecv(got(2:n:2), 6, mpi_integer, left, 2, mpi_comm_world, requests(2), error)
  call mpi_barrier(mpi_comm_world, error)
  call mpi_send(sent(:6), 6, mpi_integer, right, 1, mpi_comm_world, error)
  call mpi_ssend(sent(7:), 6, mpi_integer, right, 2, mpi_comm_world, error)
  call mpi_waitall(2, requests, mpi_statuses_ignore, error)
  call expect('interleaved receives', got, [(theirs(i), theirs(i + 6), i = 1, 6)])

  call mpi_recv_init(got, 6, mpi_integer, left, 0, mpi_comm_world, requests(1), error)
  call mpi_send_init(sent(2:n:2), 6, mpi_integer, right, 0, mpi_comm_world, requests(2), error)
  do form = 1, 2
    sent = mine * form
    if (form == 1) call mpi_startall(2, requests, error)
    do i = 1, 2 * (form - 1)
      call mpi_start(requests(i), error)
    end do
    call mpi_waitall(2, requests, mpi_statuses_ignore, error)
    call expect('persistent', got, form * theirs(2:n:2))
  end do
  got = -1
  call mpi_waitall(2, requests, mpi_statuses_ignore, error)
  call mpi_request_free(requests(1), error)
  call mpi_request_free(requests(2), error)
  call expect('inactive', got, [-1])
  call mpi_irecv(got, n, mpi_integer, left, 77, mpi_comm_world, requests(1), error)
  call mpi_cancel(requests(1), error)
  call mpi_wait(requests(1), status, error)
  call expect('cancelled', got, [-1])

  allocate (long(large, 2))
  long(:, 1) = rank
  long(:, 2) = -1
  call mpi_isend(long(:, 1), large, mpi_integer, right, 0, mpi_comm_world, requests(1), error)
  call mpi_request_free(requests(1), error)
  if (requests(1) /= mpi_request_null) error stop 'a freed request is not null'
  call mpi_recv(long(1, 2), large, mpi_integer, left, 0, mpi_comm_world, status, error)
  call mpi_barrier(mpi_comm_world, error)
  call expect('a freed send', long(:, 2), spread(left, 1, large))

  !$cuf kernel do
  do i = 1, n
    shared(i) = 100 * rank + i
  end do
  call mpi_isend(shared, 6, mpi_integer, right, 0, mpi_comm_world, requests(1), error)
  call mpi_mprobe(left, 0, mpi_comm_world, message, status, error)
  call mpi_mrecv(shared(7:), 6, mpi_integer, message, status, error)
  call mpi_wait(requests(1), status, error)
  call expect('managed', shared, [mine(:6), theirs(:6)])

  sent = mine
  position = 0
  call mpi_pack(sent(7), 6, mpi_integer, bytes, 16 * n, position, mpi_comm_world, error)
  call mpi_pack(sent, 6, mpi_integer, bytes, 16 * n, position, mpi_comm_world, error)
  call mpi_sendrecv_replace(bytes, position, mpi_packed, right, 0, left, 0, mpi_comm_world, status, error)
  position = 0
  call mpi_unpack(bytes, 16 * n, position, got, n, mpi_integer, mpi_comm_world, error)
  wanted = cshift(theirs, 6)
  call expect('packed', got, wanted)
end subroutine
