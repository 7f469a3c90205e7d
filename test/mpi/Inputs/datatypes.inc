subroutine datatypes()
  use checks
  implicit none
  integer :: i, mine(6, 5, 4), theirs(6, 5, 4), wanted(6, 5, 4), flat(120)
  integer, device :: field(6, 5, 4), got(120)
  integer(mpi_offset_kind) :: offset
  HANDLE(mpi_datatype) :: faces(4), row, narrow_row, scattered
  HANDLE(mpi_request) :: requests(4)
  HANDLE(mpi_file) :: file
  STATUS_TYPE :: status

  flat = [(1000 * rank + i, i = 1, 120)]
  mine = reshape(flat, shape(mine))
  theirs = mine + 1000 * (left - rank)
  field = mine
  do i = 1, 4
    call mpi_type_create_subarray(3, shape(mine), [1, 3, 2], [merge(i - 1, i + 1, i <= 2), 1, 1], mpi_order_fortran, &
                                  mpi_integer, faces(i), error)
    call mpi_type_commit(faces(i), error)
  end do
  call mpi_irecv(field, 1, faces(1), left, 1, mpi_comm_world, requests(1), error)
  call mpi_irecv(field, 1, faces(4), left, 2, mpi_comm_world, requests(2), error)
  field(3, 3, 2) = -7 ! between the elements that are on their way
  call mpi_barrier(mpi_comm_world, error)
  call mpi_isend(field, 1, faces(3), right, 1, mpi_comm_world, requests(3), error)
  call mpi_isend(field, 1, faces(2), right, 2, mpi_comm_world, requests(4), error)
  call mpi_waitall(4, requests, mpi_statuses_ignore, error)
  wanted = mine
  wanted(3, 3, 2) = -7
  wanted(1, 2:4, 2:3) = theirs(5, 2:4, 2:3)
  wanted(6, 2:4, 2:3) = theirs(2, 2:4, 2:3)
  call expect('subarrays', field, pack(wanted, .true.))
  do i = 1, 4
    call mpi_type_free(faces(i), error) ! the next types may get these handles
  end do

  call mpi_type_vector(5, 1, 6, mpi_integer, row, error)
  call mpi_type_create_resized(row, 0_mpi_address_kind, 4_mpi_address_kind, narrow_row, error)
  call mpi_type_indexed(3, [2, 1, 3], [4, -3, 9], mpi_integer, scattered, error)
  call mpi_type_commit(row, error)
  call mpi_type_commit(narrow_row, error)
  call mpi_type_commit(scattered, error)
  field = mine
  got = 0
  call mpi_sendrecv(field(2, 1, 3), 1, row, right, 0, got, 5, mpi_integer, left, 0, mpi_comm_world, status, error)
  call expect('a vector', got, [theirs(2, :, 3), 0])
  call mpi_sendrecv(field, 30, mpi_integer, right, 0, got, 6, narrow_row, left, 0, mpi_comm_world, status, error)
  call expect('a transpose', got, [transpose(reshape(theirs(:, :, 1), [5, 6])), 0])
  got = 0
  call mpi_sendrecv(field, 12, mpi_integer, right, 0, got(4), 2, scattered, left, 0, mpi_comm_world, status, error)
  flat = pack(theirs, .true.)
  call expect('an indexed type', got, [flat(3), (0, i = 1, 6), flat(1:2), 0, 0, 0, flat(4:6), &
                                       flat(9), (0, i = 1, 6), flat(7:8), 0, 0, 0, flat(10:12), 0])

  call mpi_file_open(mpi_comm_world, 'field.bin', mpi_mode_create + mpi_mode_rdwr + mpi_mode_delete_on_close, &
                     mpi_info_null, file, error)
  offset = 20 * rank
  call mpi_file_write_at_all(file, offset, field(3, 1, 1), 1, row, status, error)
  call mpi_file_sync(file, error)
  call mpi_barrier(mpi_comm_world, error)
  call mpi_file_sync(file, error)
  got = 0
  offset = 20 * left
  call mpi_file_seek(file, offset, mpi_seek_set, error)
  call mpi_file_read(file, got, 5, mpi_integer, status, error)
  call mpi_file_iread_at(file, offset, got(6), 5, mpi_integer, requests(1), error)
  call mpi_wait(requests(1), status, error)
  call mpi_file_read_at_all_begin(file, offset, got(11), 5, mpi_integer, error)
  call mpi_file_read_at_all_end(file, got(11), status, error)
  call mpi_file_close(file, error)
  call mpi_type_free(row, error)
  call mpi_type_free(narrow_row, error)
  call mpi_type_free(scattered, error)
  call expect('a file', got, [(theirs(3, :, 1), i = 1, 3), 0])
end subroutine
