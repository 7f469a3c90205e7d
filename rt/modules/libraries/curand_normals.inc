! The Box-Muller transform for one GENERATOR. It makes two values; the state keeps the second.
! ANGLE(state) is a real(4) in (0, 2 pi], and FINE_UNIFORM(state) a real(8) in (0, 1].

#define OWN(stem) PASTE(stem, GENERATOR)

attributes(device) subroutine OWN(draw_pair4)(state, x, y)
  type(OWN(curandState)), intent(inout) :: state
  real(4), intent(out) :: x, y
  real(4) :: radius
  radius = sqrt(-2*log(curand_uniform(state)))
  call __sincosf(ANGLE(state), x, y)
  x = x*radius
  y = y*radius
end subroutine

attributes(device) subroutine OWN(draw_pair8)(state, x, y)
  type(OWN(curandState)), intent(inout) :: state
  real(8), intent(out) :: x, y
  real(8) :: radius
  radius = sqrt(-2*log(FINE_UNIFORM(state)))
  call sincospi(2*FINE_UNIFORM(state), x, y)
  x = x*radius
  y = y*radius
end subroutine

#define NORMALS(k, suffix, flag, spare) \
  attributes(device) real(k) function OWN(curandNormal##suffix)(state) result(x); \
    type(OWN(curandState)), intent(inout) :: state; \
    real(k) :: y; \
    if (state%flag == spare_normal) then; \
      x = state%spare; \
      state%flag = no_spare; \
    else; \
      call OWN(draw_pair##k)(state, x, y); \
      state%spare = y; \
      state%flag = spare_normal; \
    end if; \
  end function; \
  attributes(device) real(k) function OWN(curandLogNormal##suffix)(state, mean, stddev) result(x); \
    type(OWN(curandState)), intent(inout) :: state; \
    real(k), value :: mean, stddev; \
    real(k) :: y; \
    if (state%flag == spare_log_normal) then; \
      x = state%spare; \
      state%flag = no_spare; \
    else; \
      call OWN(draw_pair##k)(state, x, y); \
      x = exp(mean + stddev*x); \
      state%spare = exp(mean + stddev*y); \
      state%flag = spare_log_normal; \
    end if; \
  end function

NORMALS(4, , boxmuller_flag, boxmuller_extra)
NORMALS(8, Double, boxmuller_flag_double, boxmuller_extra_double)

#undef GENERATOR
#undef ANGLE
#undef FINE_UNIFORM
