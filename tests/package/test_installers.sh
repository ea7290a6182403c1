#!/bin/sh
# The scripts ask apt-get or dnf for what is missing, each by its own names, or say what to install.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"
unset KTUNE_NO_INSTALL CC

# mock NAME COMMAND: a program in bin/, which is all that the machine has on its PATH.
mock() {
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}

# machine USER_ID [PACKAGE_MANAGER]: it has CMake, and none of the other tools or headers.
machine() {
    rm -rf bin
    mkdir bin
    : >calls
    ln -s "$(command -v env)" bin
    mock id "echo $1"
    mock cmake :
    [ $# -eq 1 ] || mock "$2" "echo $2 \"\$*\" >>calls"
}

need_to_build() {
    PATH=$scratch/bin /bin/sh -euc '. "$0"; need_to_build' "$source/scripts/common.sh" \
        </dev/null >/dev/null 2>errors
}

# expect FILE LINE
expect() {
    grep -qxF -- "$2" "$1" || fail "'$2' is not among the $1: $(cat "$1")"
}

debs="gcc g++ libc6-dev ninja-build libsqlite3-dev libyaml-dev libjansson-dev libcsv-dev"
debs="$debs zlib1g-dev libxxhash-dev libcmocka-dev"
rpms="gcc gcc-c++ glibc-devel ninja-build sqlite-devel libyaml-devel jansson-devel libcsv-devel"
rpms="$rpms zlib-devel xxhash-devel libcmocka-devel"
dnf_install="dnf install -qy --setopt=install_weak_deps=False $rpms"

machine 0 apt-get
need_to_build
expect calls "apt-get install -qq --no-install-recommends $debs"

machine 0 dnf
need_to_build
expect calls "$dnf_install"

machine 1000 dnf
mock sudo 'echo "sudo $*" >>calls'
need_to_build
expect calls "sudo $dnf_install"

machine 0 dnf
mock dnf 'exit 1'
need_to_build && fail "a failure of dnf went unnoticed"
expect errors "On Fedora or RHEL: sudo dnf install $rpms"
grep -q 'CRB.*EPEL' errors || fail "the advice does not name RHEL's other repositories"

machine 1000 dnf
need_to_build && fail "a user without sudo was not stopped"
[ ! -s calls ] || fail "dnf was run without root's rights"

machine 0 dnf
(export KTUNE_NO_INSTALL=1 && need_to_build) && fail "KTUNE_NO_INSTALL did not stop the script"
[ ! -s calls ] || fail "dnf was run in spite of KTUNE_NO_INSTALL"

machine 0
need_to_build && fail "a machine with neither apt-get nor dnf was not stopped"
expect errors "On Debian or Ubuntu: sudo apt-get install $debs"
expect errors "On Fedora or RHEL: sudo dnf install $rpms"
