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
    [ -z "${KTUNE_NO_INSTALL-}" ] && has apt-get || return 1
    as_root=
    [ "$(id -u)" -eq 0 ] && return 0
    as_root=sudo
    has sudo && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }
}

# need FILE=PACKAGE...: install the Debian package of each such file that is missing.
need() {
    missing=
    for pair in "$@"; do
        has "${pair%%=*}" || missing="$missing ${pair#*=}"
    done
    [ -n "$missing" ] || return 0
    advice="These packages are missing:$missing
Install them, then run this again. On Debian or Ubuntu: sudo apt-get install$missing"
    may_install || fail "$advice"
    say "Installing$missing"
    $as_root apt-get update -qq || true # one broken source need not stop the rest
    # shellcheck disable=SC2086 # one word for each package
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing ||
        fail "$advice"
}

need_to_build() {
    need cc=gcc c++=g++ stdio.h=libc6-dev cmake=cmake ninja=ninja-build sqlite3.h=libsqlite3-dev \
        yaml.h=libyaml-dev jansson.h=libjansson-dev zlib.h=zlib1g-dev xxhash.h=libxxhash-dev \
        cmocka.h=libcmocka-dev
}

# need_python FOLDER PACKAGE==VERSION...: a virtual environment in FOLDER, with these packages.
need_python() {
    folder=$1
    shift
    [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ] || return 0
    [ -z "${KTUNE_NO_INSTALL-}" ] || fail "These Python packages are missing from $folder: $*"
    python3 -c 'import ensurepip' 2>/dev/null || need python3-venv=python3-venv
    { python3 -m venv "$folder" && "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"; } ||
        fail "These Python packages could not be installed: $*"
    echo "$*" >"$folder/packages"
}

# configure FOLDER [CMAKE_OPTION...]. A folder that is already configured keeps its generator.
configure() {
    folder=$1
    shift
    [ -f "$folder/CMakeCache.txt" ] || set -- -G Ninja "$@"
    cmake -S . -B "$folder" --log-level=WARNING -DKTUNE_TESTS=ON "$@"
}
