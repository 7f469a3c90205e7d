"""The Fortran that all whole programs share, which is compiled once.

`plain` is for gfortran alone. `device` is compiled twice, as the programs are: with CUDA for the
program under test, and without it for the oracle.
"""

from designators import COMPONENTS
from model import ITEM, REALS, TYPES, Type
from source import included, trials
from storage import M

MACROS = """\
#ifdef _CUDA
#define HARNESS cuda_harness
#define PROGRAMS cuda_programs
#define DEVICE , device
#define MANAGED , managed
#define CONSTANT , constant
#define DEVICE_TOO attributes(device)
#define HOST_AND_DEVICE attributes(host, device)
#define GLOBAL attributes(global)
#define ADDRESS c_devloc
#define SYNCHRONIZE call synchronize()
#else
#define HARNESS serial_harness
#define PROGRAMS serial_programs
#define DEVICE
#define MANAGED
#define CONSTANT
#define DEVICE_TOO
#define HOST_AND_DEVICE
#define GLOBAL
#define ADDRESS c_loc
#define SYNCHRONIZE continue
#endif"""

HOST_ROUTINES = """\
  function any_{tag}() result(x)
    {type} :: x
    {random}
  end function
  subroutine fill_{tag}(x, count)
    integer :: count, i
    {type} :: x(count)
    do i = 1, count
      x(i) = any_{tag}()
    end do
  end subroutine
  subroutine check_{tag}(name, x, count)
    character(*) :: name
    integer :: count, i
    {type} :: x(count)
    do i = 1, count
      {check}
    end do
  end subroutine
  subroutine check_one_{tag}(name, x)
    character(*), intent(in) :: name
    {type}, value :: x
    call check_{tag}(name, [x], 1)
  end subroutine"""

DEVICE_ROUTINES = """\
  subroutine fill_device_{tag}(d, count)
    integer, value :: count
    {type} DEVICE :: d(count)
    {type}, allocatable :: h(:)
    allocate (h(count))
    call fill_{tag}(h, count)
    d = h
  end subroutine
  subroutine check_device_{tag}(name, d, count)
    character(*) :: name
    integer, value :: count
    {type} DEVICE :: d(count)
    {type}, allocatable :: h(:)
    h = d
    call check_{tag}(name, h, count)
  end subroutine"""

# Its values use all of their bits.
ROUGH_ROUTINE = """\
  subroutine fill_rough_{tag}(d, count)
    integer, value :: count
    {type} DEVICE :: d(count)
    {type}, allocatable :: h(:)
    allocate (h(count))
    call fill_{tag}(h, count)
    h = h/3 + 0.1d0
    d = h
  end subroutine"""

DEVICE_MODULE = """\
module HARNESS
  use checks
#ifdef _CUDA
  use cudafor
  implicit none
  ! It is a blocking stream, so its work is in order with that of the default one.
  integer(cuda_stream_kind) :: stream
  integer, device :: device_zero = 0
contains
  subroutine create_stream()
    if (cudaStreamCreate(stream) /= cudaSuccess) error stop 'no stream'
  end subroutine
  subroutine synchronize()
    if (cudaDeviceSynchronize() /= cudaSuccess) error stop 'a kernel failed'
  end subroutine
#else
  implicit none
  integer :: device_zero = 0
contains
#endif
  pure integer function same(i)
    integer, intent(in) :: i
    same = i
  end function
  subroutine reset(x)
    type(tally) DEVICE, intent(out) :: x(2)
  end subroutine"""

RANDOM = {
    "integer": "x = small()",
    "logical": "x = btest(random_bits(), 20)",
    "real": "x = quarters()",
    "complex": "x = pair()",
    "type": "x%k = small(); x%x = quarters(); call fill_i4(x%w, 4); x%part%l = any_l1(); "
    "x%part%z = pair()",
}
CHECKS = {
    "integer": "call check_word(name, i, int({x}, 8), .false.)",
    "logical": "call check_word(name, i, merge(1_8, 0_8, {x}), .false.)",
    "real": "call check_real(name, i, real({x}, 8))",
    "complex": "call check_real(name, i, real({x}, 8)); call check_real(name, i, dble(aimag({x})))",
}


def check(of: Type) -> str:
    if of != ITEM:
        return CHECKS[of.category].format(x="x(i)")
    return "\n      ".join(
        CHECKS[part.category].format(x=f"x(i)%{name}{at}")
        for part, (name, dimensions) in COMPONENTS.items()
        for at in ([f"({w})" for w in range(4)] if dimensions else [""])
    )


def plain() -> str:
    routines = (
        HOST_ROUTINES.format(tag=of.tag, type=of, random=RANDOM[of.category], check=check(of))
        for of in TYPES
    )
    module = ["module checks\n  use records\n  implicit none\ncontains", *routines, "end module\n"]
    return "\n".join([trials(), included("checks.inc", M_VALUES=list(M.values)), *module])


def device() -> str:
    routines = [DEVICE_ROUTINES.format(tag=of.tag, type=of) for of in TYPES]
    routines += [ROUGH_ROUTINE.format(tag=of.tag, type=of) for of in REALS]
    return "\n".join([MACROS, DEVICE_MODULE, *routines, "end module\n"])
