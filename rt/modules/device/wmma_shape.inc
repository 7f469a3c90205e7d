! The body of the module for one SHAPE. See wmma.CUF.
  implicit none
  private
  public :: wmmaLoadMatrix, wmmaStoreMatrix, wmmaMatmul, assignment(=)

  type, public :: FACTOR(A, col); real(INPUT_KIND) :: x(INPUT_ELEMENTS); end type
  type, public :: FACTOR(A, row); real(INPUT_KIND) :: x(INPUT_ELEMENTS); end type
  type, public :: FACTOR(B, col); real(INPUT_KIND) :: x(INPUT_ELEMENTS); end type
  type, public :: FACTOR(B, row); real(INPUT_KIND) :: x(INPUT_ELEMENTS); end type
  EACH_SUM(SUM_TYPE, none)

  interface wmmaLoadMatrix
    attributes(device) subroutine OPERATION(load_a_col)(fragment, tile, stride) bind(C)
      import
      type(FACTOR(A, col)), intent(out) :: fragment
      real(INPUT_KIND), intent(in) :: tile(*)
      !dir$ ignore_tkr(r) tile
      integer, value :: stride
    end subroutine

    attributes(device) subroutine OPERATION(load_a_row)(fragment, tile, stride) bind(C)
      import
      type(FACTOR(A, row)), intent(out) :: fragment
      real(INPUT_KIND), intent(in) :: tile(*)
      !dir$ ignore_tkr(r) tile
      integer, value :: stride
    end subroutine

    attributes(device) subroutine OPERATION(load_b_col)(fragment, tile, stride) bind(C)
      import
      type(FACTOR(B, col)), intent(out) :: fragment
      real(INPUT_KIND), intent(in) :: tile(*)
      !dir$ ignore_tkr(r) tile
      integer, value :: stride
    end subroutine

    attributes(device) subroutine OPERATION(load_b_row)(fragment, tile, stride) bind(C)
      import
      type(FACTOR(B, row)), intent(out) :: fragment
      real(INPUT_KIND), intent(in) :: tile(*)
      !dir$ ignore_tkr(r) tile
      integer, value :: stride
    end subroutine
  end interface

#define THIS_SUM WIDE_SUM
#include "wmma_sum.inc"
#if INPUT_KIND == 2
#define THIS_SUM f16
#include "wmma_sum.inc"
#endif

  interface wmmaMatmul
    EACH_SUM(SUM_PRODUCTS, PRODUCT_INTERFACE)
#if INPUT_KIND == 2
    EACH_LAYOUT(PRODUCT_INTERFACE, f16, f32)
    EACH_LAYOUT(PRODUCT_INTERFACE, f32, f16)
#endif
    EACH_SUM(SUM_PRODUCTS, PLAIN_PRODUCT_NAME)
  end interface

  interface assignment(=)
    EACH_FILL(FILL_NAME)
  end interface
contains
  EACH_SUM(SUM_PRODUCTS, PLAIN_PRODUCT)
  EACH_FILL(FILL)
#undef SHAPE
