#!/bin/sh
# Stands in for a tool. As gfortran's -wrapper it gets the real command; otherwise it is a link with
# the tool's name. Once the tool that $STEP names has written its files, it runs $FAULT, in which
# $compiler is the process of cuf-llvm.
name=$(basename "$0")
if [ "$name" = stand_in.sh ]; then
    name=$(basename "$1")
    "$@" || exit
elif [ "$name" != ptxas ]; then
    "$name" "$@" || exit
fi
[ "$name" = "$STEP" ] || exit 0

compiler=$PPID
while [ "$(cat "/proc/$compiler/comm")" != cuf-llvm ]; do
    compiler=$(awk '/^PPid/ { print $2 }' "/proc/$compiler/status")
    [ "$compiler" -gt 1 ] || exit
done
echo $$ > "$RECORD"
eval "$FAULT"
