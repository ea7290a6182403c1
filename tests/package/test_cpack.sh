#!/bin/sh
# The .deb and the .tar.gz hold the same files, and either works wherever it is unpacked.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

cpack --config "$build/CPackConfig.cmake" -B packages >/dev/null
mkdir tar
tar -xzf packages/ktune-*.tar.gz -C tar --strip-components=1

# Only a system that is made of .deb packages can say what one depends on.
if command -v apt-get >/dev/null; then
    dpkg-deb --extract packages/ktune_*.deb deb
    diff -r tar deb/usr
    dpkg-deb --field packages/ktune_*.deb Depends | grep libc6
    deb/usr/bin/tune check --space reduce
fi

for file in bin/tune include/ktune/ktune.h "$libdir/libktune.so.0" "$libdir/libktune.a" \
    "$libdir/pkgconfig/ktune.pc" "$libdir/cmake/ktune/ktuneConfig.cmake" share/man/man1/tune.1 \
    share/ktune/spaces/histogram.yaml share/ktune/kernels/histogram.cu; do
    [ -f "tar/$file" ] || fail "the packages lack $file"
done
if find tar -name 'libcuda*' -o -name '*gpu-tests*' -o -name '*cmocka*' | grep .; then
    fail "the packages hold parts of the tests"
fi

tar/bin/tune check --space reduce
ln -s "$scratch/tar/bin/tune" link
./link check --space histogram
rm tar/share/ktune/spaces/reduce.yaml
if tar/bin/tune check --space reduce 2>/dev/null; then
    fail "tune found a space outside its installation"
fi
