# Makes plain Fortran of a benchmark. A launch becomes a loop over its threads; see serial_launch.f90.
:join
/>>>.*&$/ { N; s/&\n//; b join }
s/attributes\((global|device)\) //
s/, (device|managed)\b//
s/^  use cudafor$/&; use serial_launch/
s/call (\w+)<<<(.*)>>>(.*)/do while (next_thread(\2)); call \1\3; end do/
