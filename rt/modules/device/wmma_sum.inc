! Loading and storing the accumulator of one SHAPE whose PTX type is THIS_SUM. See wmma.CUF.
  interface wmmaLoadMatrix
    attributes(device) subroutine PASTE(OPERATION(load_), THIS_SUM)(fragment, tile, stride, layout) &
        bind(C)
      import
      type(MATRIX(C, PASTE(KIND_, THIS_SUM))), intent(out) :: fragment
      real(PASTE(KIND_, THIS_SUM)), intent(in) :: tile(*)
      !dir$ ignore_tkr(r) tile
      integer, value :: stride
      integer, intent(in), optional :: layout
    end subroutine
  end interface

  interface wmmaStoreMatrix
    attributes(device) subroutine PASTE(OPERATION(store_), THIS_SUM)(tile, fragment, stride, layout) &
        bind(C)
      import
      type(MATRIX(C, PASTE(KIND_, THIS_SUM))), intent(in) :: fragment
      real(PASTE(KIND_, THIS_SUM)), intent(inout) :: tile(*)
      !dir$ ignore_tkr(r) tile
      integer, value :: stride
      integer, intent(in), optional :: layout
    end subroutine
  end interface
#undef THIS_SUM
