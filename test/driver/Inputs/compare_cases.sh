#!/usr/bin/env bash
# Compares each case of a folder of bench/ with what gfortran gives for its source without CUDA.
# Arguments: the folder, then the commands for cuf-llvm, gfortran and Python. Builds where it is run.
set -e
inputs=$(dirname "$0") folder=$1
read -ra cuf <<<"$2"
plain=("$3" -cpp -ffree-form -ffree-line-length-none -fcheck=bounds "-I$folder" -x f95-cpp-input)
mkdir plain
(cd plain && "${plain[@]}" -c "$folder"/../{cpu/twins/cudafor.f90,harness.cuf} \
    "$inputs/serial_launch.f90")
"${cuf[@]}" -c "$folder/../harness.cuf"
for source in "$folder"/*.cuf; do
    sed -E -f "$inputs/without_cuda.sed" "$source" >plain/source
    (cd plain && "${plain[@]}" source -x none ./*.o -lgomp -o twin)
    "${cuf[@]}" -cpp harness.o "$source" -o ours
    CUF_STRICT=1 "$4" "$inputs/../../harness/lockstep.py" "$source" ./ours plain/twin
done
