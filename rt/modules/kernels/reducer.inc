! A CufReducer of cufrt_abi.h, called REDUCER, for arrays of the type ELEMENT. Each type has a file of its own,
! so that a program holds only the kernels that it may use. LOWEST and HIGHEST are given for a type that is ordered.
module PARTS
  implicit none
  enum, bind(C)
    enumerator :: add, greatest, least, find_greatest, find_least, dot
  end enum
  integer, parameter :: first = 1, second = 2, mask_bytes = 3

  type, bind(C) :: reduction_plan
    integer(8) :: operation, has_mask, has_dim, back, is_contiguous, stream
    integer(8) :: count, results, rank
    integer(8) :: extents(15), strides(15, 3)
  end type
contains
  ! Of the element that is number i, from 0, in array element order.
  attributes(device) pure integer(8) function offset(plan, operand, i)
    type(reduction_plan), intent(in) :: plan
    integer, value :: operand
    integer(8), value :: i
    integer :: d
    offset = 0
    do d = 1, int(plan%rank) - 1
      offset = offset + mod(i, plan%extents(d))*plan%strides(d, operand)
      i = i/plan%extents(d)
    end do
    offset = offset + i*plan%strides(plan%rank, operand)
  end function

  attributes(device) logical function is_selected(plan, mask, i)
    type(reduction_plan), intent(in) :: plan
    integer(1), intent(in) :: mask(0:*)
    integer(8), value :: i
    is_selected = .true.
    if (plan%has_mask /= 0) is_selected = mask(offset(plan, mask_bytes, i)) /= 0
  end function

#define EACH(loop_statement) do i = 0, plan%count - 1; loop_statement; end do
#define WHERE_SELECTED(statement) EACH(if (is_selected(plan, mask, i)) statement)
#define A_I a(offset(plan, first, i))

  ELEMENT function total(plan, a, b, mask)
    type(reduction_plan), intent(in) :: plan
    ELEMENT, device, intent(in) :: a(0:*), b(0:*)
    integer(1), device, intent(in) :: mask(0:*)
    integer(8) :: i
    total = 0
    if (plan%operation == dot .and. plan%is_contiguous /= 0) then
      !$cuf kernel do <<<*, *, stream=plan%stream>>>
      EACH(total = total + CONJUGATE(a(i))*b(i))
    else if (plan%operation == dot) then
      !$cuf kernel do <<<*, *, stream=plan%stream>>>
      EACH(total = total + CONJUGATE(A_I)*b(offset(plan, second, i)))
    else if (plan%is_contiguous /= 0) then
      !$cuf kernel do <<<*, *, stream=plan%stream>>>
      EACH(total = total + a(i))
    else
      !$cuf kernel do <<<*, *, stream=plan%stream>>>
      WHERE_SELECTED(total = total + A_I)
    end if
  end function

#ifdef LOWEST
  attributes(host, device) logical function wants_greatest(plan)
    type(reduction_plan), intent(in) :: plan
    wants_greatest = plan%operation == greatest .or. plan%operation == find_greatest
  end function

  ! It passes over NaNs. With nothing else, it is LOWEST or HIGHEST.
  ELEMENT function extreme(plan, a, mask)
    type(reduction_plan), intent(in) :: plan
    ELEMENT, device, intent(in) :: a(0:*)
    integer(1), device, intent(in) :: mask(0:*)
    ELEMENT :: low, high
    integer(8) :: i
    low = HIGHEST
    high = LOWEST
    if (plan%is_contiguous /= 0) then
      !$cuf kernel do <<<*, *, stream=plan%stream>>>
      EACH(if (a(i) > high) high = a(i); if (a(i) < low) low = a(i))
    else
      !$cuf kernel do <<<*, *, stream=plan%stream>>>
      EACH(if (.not. is_selected(plan, mask, i)) cycle; if (A_I > high) high = A_I; if (A_I < low) low = A_I)
    end if
    extreme = merge(high, low, wants_greatest(plan))
  end function

  ! The first or last position of the value, or else of the first NaN, or else 0.
  subroutine find(plan, a, mask, value, position)
    type(reduction_plan), intent(in) :: plan
    ELEMENT, device, intent(in) :: a(0:*)
    integer(1), device, intent(in) :: mask(0:*)
    ELEMENT, intent(inout) :: value
    integer(8), intent(out) :: position
    integer(8) :: i, earliest, latest, any
    earliest = huge(i)
    any = huge(i)
    latest = -1
    !$cuf kernel do <<<*, *, stream=plan%stream>>>
    do i = 0, plan%count - 1
      if (.not. is_selected(plan, mask, i)) cycle
      any = min(any, i)
      if (A_I /= value) cycle
      earliest = min(earliest, i)
      latest = max(latest, i)
    end do
    if (latest >= 0) then
      position = merge(latest, earliest, plan%back /= 0) + 1
    else if (any < plan%count) then
      position = any + 1
      value = NOT_A_NUMBER
    else
      position = 0
      value = merge(EMPTY_MAXIMUM, huge(value), wants_greatest(plan))
    end if
  end subroutine
#endif

  ! A thread for each result.
  subroutine reduce_along(plan, a, mask, values, positions)
    type(reduction_plan), intent(in) :: plan
    ELEMENT, device, intent(in) :: a(0:*)
    integer(1), device, intent(in) :: mask(0:*)
    ELEMENT, intent(out) :: values(*)
    integer(8), intent(out) :: positions(*)
    ELEMENT, device :: found(plan%results)
    integer(8), device :: places(plan%results)
    ELEMENT :: best, x
    integer(8) :: r, k, place, start, mask_start
    integer :: status
    interface
      integer function wait_for(stream) bind(C, name="cuf_await_reduction")
        integer(8), value :: stream
      end function
    end interface
    !$cuf kernel do <<<*, *, stream=plan%stream>>>
    do r = 1, plan%results
      best = 0
#ifdef LOWEST
      if (plan%operation /= add) best = merge(EMPTY_MAXIMUM, huge(best), wants_greatest(plan))
#endif
      place = 0
      start = 0
      mask_start = 0
      if (plan%count > 0) start = offset(plan, first, (r - 1)*plan%count)
      if (plan%count > 0) mask_start = offset(plan, mask_bytes, (r - 1)*plan%count)
      do k = 0, plan%count - 1
        if (plan%has_mask /= 0) then
          if (mask(mask_start + k*plan%strides(1, mask_bytes)) == 0) cycle
        end if
        x = a(start + k*plan%strides(1, first))
        if (plan%operation == add) then
          best = best + x
#ifdef LOWEST
        else if (place == 0 .or. merge(x > best, x < best, wants_greatest(plan)) .or. &
                 (x == best .and. plan%back /= 0) .or. (best /= best .and. x == x)) then
          best = x
          place = k + 1
#endif
        end if
      end do
      found(r) = best
      places(r) = place
    end do
    status = wait_for(plan%stream) ! a failure stops the copy below
    if (plan%operation == find_greatest .or. plan%operation == find_least) then
      positions(:plan%results) = places
    else
      values(:plan%results) = found
    end if
  end subroutine
end module

subroutine REDUCER(plan, a, b, mask, values, positions)
  use PARTS
  implicit none
  type(reduction_plan), intent(in) :: plan
  ELEMENT, device, intent(in) :: a(0:*), b(0:*)
  integer(1), device, intent(in) :: mask(0:*)
  ELEMENT, intent(out) :: values(*)
  integer(8), intent(out) :: positions(*)
  if (plan%has_dim /= 0) then
    call reduce_along(plan, a, mask, values, positions)
  else if (plan%operation == add .or. plan%operation == dot) then
    values(1) = total(plan, a, b, mask)
#ifdef LOWEST
  else
    values(1) = extreme(plan, a, mask)
    if (plan%operation >= find_greatest .or. values(1) == merge(LOWEST, HIGHEST, wants_greatest(plan))) &
      call find(plan, a, mask, values(1), positions(1))
#endif
  end if
end subroutine
