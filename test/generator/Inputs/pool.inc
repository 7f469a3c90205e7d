! The data of the generated programs, and the comparison of the device's with the host's.
! A referee compiles this without _CUDA, and its program writes the file 'answers'. Under REFEREED
! those stand in for the host's, and gfortran never sees the procedures.
#if !defined(_CUDA)
#define DEVICE_TOO
#elif defined(REFEREED)
#define DEVICE_TOO attributes(device)
#else
#define DEVICE_TOO attributes(host, device)
#endif
#define CUBES (SIDE, SIDE, SIDE, SLOTS)
module pools
  use trials
  implicit none
  type pool
    integer(1) :: i1 CUBES
    integer(2) :: i2 CUBES
    integer(4) :: i4 CUBES
    integer(8) :: i8 CUBES
    logical(1) :: l1 CUBES
    logical(2) :: l2 CUBES
    logical(4) :: l4 CUBES
    logical(8) :: l8 CUBES
    real(4) :: r4 CUBES
    real(8) :: r8 CUBES
    complex(4) :: c4 CUBES, near4 CUBES
    complex(8) :: c8 CUBES, near8 CUBES
    type(item) :: t CUBES
  end type
  type(pool) :: inputs(size(sizes)), want, got
contains
  integer(8) function whole(bits, slot)
    integer, intent(in) :: bits, slot
    whole = small()
    if (mod(slot, 2) == 1) return
    select case (modulo(random_bits(), 8_8))
    case (0); whole = maskr(bits - 1, 8)
    case (1); whole = not(maskr(bits - 1, 8))
    case (2:6); whole = shifta(random_bits(), 64 - bits)
    end select
  end function

  subroutine fill(d)
    type(pool), intent(out) :: d
    integer :: i, j, k, slot, w
    do slot = 1, SLOTS; do k = 1, SIDE; do j = 1, SIDE; do i = 1, SIDE
#define AT (i, j, k, slot)
      d%i1 AT = int(whole(8, slot), 1)
      d%i2 AT = int(whole(16, slot), 2)
      d%i4 AT = int(whole(32, slot), 4)
      d%i8 AT = whole(64, slot)
      d%l1 AT = btest(random_bits(), 20)
      d%l2 AT = btest(random_bits(), 20)
      d%l4 AT = btest(random_bits(), 20)
      d%l8 AT = btest(random_bits(), 20)
      d%r4 AT = quarters()
      d%r8 AT = quarters()
      d%c4 AT = pair()
      d%c8 AT = pair()
      d%t AT%k = int(small(), 2)
      d%t AT%x = quarters()
      d%t AT%part%l = btest(random_bits(), 20)
      d%t AT%part%z = pair()
      do w = 0, 3
        d%t AT%w(w) = small()
      end do
    end do; end do; end do; end do
    d%near4 = 0
    d%near8 = 0
  end subroutine

  ! All of the pool is compared, so a store out of bounds shows too.
  subroutine compare()
    integer :: i, j, k, slot, w
    do slot = 1, SLOTS; do k = 1, SIDE; do j = 1, SIDE; do i = 1, SIDE
#define CHECK(name, x, same) if (.not. (same)) then; if (show(name)) print *, got%x, 'not', want%x; end if
#define NUMBER(name, x) CHECK(name, x, got%x == want%x)
#define TRUTH(name, x) CHECK(name, x, got%x .eqv. want%x)
#define NEAR(name, x, one) CHECK(name, x, abs(got%x - want%x) <= 16*epsilon(one))
      NUMBER('i1', i1 AT)
      NUMBER('i2', i2 AT)
      NUMBER('i4', i4 AT)
      NUMBER('i8', i8 AT)
      TRUTH('l1', l1 AT)
      TRUTH('l2', l2 AT)
      TRUTH('l4', l4 AT)
      TRUTH('l8', l8 AT)
      NUMBER('r4', r4 AT)
      NUMBER('r8', r8 AT)
      NUMBER('c4', c4 AT)
      NUMBER('c8', c8 AT)
      NEAR('near4', near4 AT, 1.0)
      NEAR('near8', near8 AT, 1d0)
      NUMBER('t%k', t AT%k)
      NUMBER('t%x', t AT%x)
      NUMBER('t%part%z', t AT%part%z)
      TRUTH('t%part%l', t AT%part%l)
      do w = 0, 3
        NUMBER('t%w', t AT%w(w))
      end do
    end do; end do; end do; end do
  contains
    logical function show(name)
      character(*), intent(in) :: name
      shown = shown + 1
      show = shown <= 3
      if (show) write (*, '(3(a, i0), 3a, 3(i0, ","), i0, a)', advance='no') 'seed ', seed, &
        ': n = ', sizes(run), ', s = ', strides(run), ': ', name, '(', i, j, k, slot, ') is'
    end function
  end subroutine

  subroutine try(which, on_host, on_device)
    integer, intent(in) :: which
    interface
      subroutine on_host(n, s, d)
        import
        integer, value :: n, s
        type(pool) :: d
      end subroutine
    end interface
    procedure(on_host) :: on_device
    if (.not. starts(which)) return
    do run = 1, size(sizes)
      if (programs == 0) call fill(inputs(run))
      want = inputs(run)
      got = inputs(run)
#ifdef REFEREED
      if (programs == 0 .and. run == 1) open (10, file='answers', access='stream', status='old')
      read (10) want
#else
      call on_host(sizes(run), strides(run), want)
#endif
#ifdef _CUDA
      call on_device(sizes(run), strides(run), got)
      call compare()
#else
      if (programs == 0 .and. run == 1) open (10, file='answers', access='stream', status='replace')
      write (10) want
#endif
    end do
    call count_program()
  end subroutine
end module
