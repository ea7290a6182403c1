# shellcheck shell=sh
# What the other scripts share. They source this file from the project's root.

say() {
    printf '\n== %s\n' "$*"
}

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

# Whether the machine has a program, a header (NAME.h) or a file (/PATH).
has() {
    case $1 in
    *.h) echo "#include <$1>" | "${CC:-cc}" -E - >/dev/null 2>&1 ;;
    /*) [ -e "$1" ] ;;
    *) command -v "$1" >/dev/null ;;
    esac
}

# Set $as_root to what gives root's rights. sudo may ask for a password only on a terminal.
may_install() {
    [ -z "${KTUNE_NO_INSTALL-}" ] || return 1
    as_root=
    [ "$(id -u)" -eq 0 ] && return 0
    as_root=sudo
    has sudo && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }
}

install_by_apt() {
    say "Installing $*"
    $as_root apt-get update -qq || true # one broken source need not stop the rest
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

install_by_dnf() {
    say "Installing $*"
    $as_root dnf install -qy --setopt=install_weak_deps=False "$@"
}

# need FILE=PACKAGE[:RPM]...: install the package of each such file that is missing. PACKAGE is
# its name for apt, and for dnf too unless RPM gives another.
need() {
    debs=
    rpms=
    for entry in "$@"; do
        has "${entry%%=*}" && continue
        names=${entry#*=}
        debs="$debs ${names%:*}"
        rpms="$rpms ${names#*:}"
    done
    [ -n "$debs" ] || return 0
    for_apt="On Debian or Ubuntu: sudo apt-get install$debs"
    for_dnf="On Fedora or RHEL: sudo dnf install$rpms
RHEL and its rebuilds keep some packages in the repositories CRB (or PowerTools) and EPEL: enable those first."
    # shellcheck disable=SC2086 # one word for each package
    if has apt-get; then
        may_install && install_by_apt $debs && return
        advice=$for_apt
    elif has dnf; then
        may_install && install_by_dnf $rpms && return
        advice=$for_dnf
    else
        advice="$for_apt
$for_dnf"
    fi
    fail "Some packages are missing. Install them, then run this again.
$advice"
}

need_to_build() {
    need cc=gcc c++=g++:gcc-c++ stdio.h=libc6-dev:glibc-devel cmake=cmake ninja=ninja-build \
        sqlite3.h=libsqlite3-dev:sqlite-devel yaml.h=libyaml-dev:libyaml-devel \
        jansson.h=libjansson-dev:jansson-devel csv.h=libcsv-dev:libcsv-devel \
        zlib.h=zlib1g-dev:zlib-devel xxhash.h=libxxhash-dev:xxhash-devel \
        cmocka.h=libcmocka-dev:libcmocka-devel
}

# Set $browser to Chrome or Chromium. dnf's package does not put `chromium` on the PATH.
need_browser() {
    for browser in google-chrome chromium /usr/lib64/chromium-browser/chromium-browser; do
        has "$browser" && return
    done
    need chromium=chromium
    has "$browser" || browser=chromium
}

# need_python FOLDER PACKAGE==VERSION...: a virtual environment in FOLDER, with these packages.
need_python() {
    folder=$1
    shift
    [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ] || return 0
    [ -z "${KTUNE_NO_INSTALL-}" ] || fail "These Python packages are missing from $folder: $*"
    python3 -c 'import ensurepip' 2>/dev/null || need python3-venv=python3-venv:python3
    { python3 -m venv "$folder" && "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"; } ||
        fail "These Python packages could not be installed: $*"
    echo "$*" >"$folder/packages"
}

# need_conda FOLDER PACKAGE...: an environment in FOLDER, with these packages from conda-forge.
need_conda() {
    folder=$1
    shift
    [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ] || return 0
    [ -z "${KTUNE_NO_INSTALL-}" ] || fail "These conda packages are missing from $folder: $*"
    has micromamba ||
        fail "micromamba is missing. Put it on the PATH, so that it can install these from conda-forge: $*"
    rm -rf "$folder"
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" ||
        fail "These conda packages could not be installed: $*"
    echo "$*" >"$folder/packages"
}

# need_old_glibc FOLDER PACKAGE...: as need_conda, with the oldest glibc that ktune supports and
# libcsv. Sets $glibc, $prefix, $sysroot, and the compiler's $sysroot_flags.
need_old_glibc() {
    glibc=2.28
    prefix=$1
    sysroot=$prefix/x86_64-conda-linux-gnu/sysroot
    shift
    need_conda "$prefix" sysroot_linux-64=$glibc "$@"
    # conda-forge has no libcsv. This machine's will do: it calls only old functions of the C library.
    cp /usr/include/csv.h "$prefix/include"
    cp -L "$("${CC:-cc}" -print-file-name=libcsv.so)" "$prefix/lib/libcsv.so.3"
    ln -sf libcsv.so.3 "$prefix/lib/libcsv.so"
    # Without these, the compiler would still take some of its own C library's files.
    # shellcheck disable=SC2034 # for the caller
    sysroot_flags="-B$sysroot/usr/lib64 -L$sysroot/usr/lib64 -L$sysroot/lib64"
}

# The Python for which a build makes the package, and which runs its tests.
# shellcheck disable=SC2034 # for the scripts
test_python=$PWD/build-python/tests/bin/python

need_python_tests() {
    need python3=python3 python3-config=python3-dev:python3-devel
    need_python build-python/tests pytest==8.3.5
}

# configure FOLDER [CMAKE_OPTION...]. A folder that is already configured keeps its generator.
configure() {
    folder=$1
    shift
    [ -f "$folder/CMakeCache.txt" ] || set -- -G Ninja "$@"
    cmake -S . -B "$folder" --log-level=WARNING -DKTUNE_TESTS=ON "$@"
    # The build can do without nvml.h, so a failure to install it stops nothing.
    if grep -q 'KTUNE_NVML_INCLUDE_DIR.*NOTFOUND' "$folder/CMakeCache.txt" &&
        (need_python build-python/nvml nvidia-nvml-dev); then
        say "Taking nvml.h from pip's nvidia-nvml-dev"
        cmake -S . -B "$folder" --log-level=WARNING \
            -DKTUNE_NVML_INCLUDE_DIR="$(dirname "$(find "$PWD/build-python/nvml" -name nvml.h)")"
    fi
}
