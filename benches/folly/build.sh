#!/usr/bin/env bash
# Builds bench.cpp against the folly in FOLLY_PREFIX, and prints the program's path.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
prefix=$(realpath -m "${FOLLY_PREFIX:?set it to a conda prefix that holds folly}")
compiler="$prefix/bin/$(uname -m)-conda-linux-gnu-g++"

if [[ ! -e "$prefix/lib/libfolly.so" || ! -x "$compiler" ]]; then
  echo "No folly in $prefix. Install it with:" >&2
  echo "  micromamba create -p $prefix -c conda-forge folly gxx_linux-64=14" >&2
  exit 1
fi

# The program is kept in the prefix and named after its sources, so a rerun skips the build.
program="$prefix/cotask/bench-$(cat "$here/bench.cpp" "$here/build.sh" | cksum | cut -d' ' -f1)"
if [[ ! -x "$program" ]]; then
  # folly is tuned for jemalloc.
  allocator=()
  if [[ -e "$prefix/lib/libjemalloc.so" ]]; then
    allocator=(-Wl,--no-as-needed -ljemalloc)
  fi
  echo "building the folly benchmarks" >&2
  mkdir -p "$(dirname "$program")"
  "$compiler" -O2 -DNDEBUG -std=c++20 -Wall -pthread -DGLOG_USE_GLOG_EXPORT \
    -isystem "$prefix/include" "$here/bench.cpp" -o "$program" \
    -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" "${allocator[@]}" -lfolly -lglog -lgflags -lfmt
fi
echo "$program"
