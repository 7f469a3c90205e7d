! The formula is in the loop itself, so that gfortran uses the C library's vector functions.
program black_scholes_twin
  use harness
  implicit none
  real(8), parameter :: rate = 0.02d0, volatility = 0.3d0, root_half = sqrt(0.5d0)
  real(8), allocatable :: terms(:, :), prices(:), reference(:)
  integer :: n, i

  n = problem_size(2**18)
  allocate (terms(n, 3), prices(n), reference(n))
  call random_number(terms)
  terms = 0.5d0 + 4 * terms
  prices = poison()
  do while (timing())
    call black_scholes(prices, terms(:, 1), terms(:, 2), terms(:, 3), n)
  end do
  do i = 1, n ! too few for a vector
    call black_scholes(reference(i), terms(i, 1), terms(i, 2), terms(i, 3), 1)
  end do
  call check(n, prices, reference, 1d-13)
contains
  subroutine black_scholes(prices, stock, strike, years, n)
    integer, value :: n
    real(8), intent(out) :: prices(n)
    real(8), intent(in) :: stock(n), strike(n), years(n)
    real(8) :: spread, d
    integer :: i
    !$omp parallel do simd private(spread, d) if(parallel: n > 1)
    do i = 1, n
      spread = volatility * sqrt(years(i))
      d = (log(stock(i) / strike(i)) + (rate + 0.5d0 * volatility**2) * years(i)) / spread
      prices(i) = 0.5d0 * (stock(i) * erfc(-root_half * d) &
                           - strike(i) * exp(-rate * years(i)) * erfc(-root_half * (d - spread)))
    end do
  end subroutine
end program
