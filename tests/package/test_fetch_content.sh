#!/bin/sh
# A CMake project fetches ktune from a git URL, and gets none of its tests or install rules.
# shellcheck source=tests/package/setup.sh
. "$(dirname "$0")/setup.sh"

mkdir repository
(cd "$source" && cp -r CMakeLists.txt base cmake db gpu include kernels runtime spaces tuner "$scratch/repository")
git -C repository init --quiet --initial-branch=main
git -C repository add .
git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
    commit --quiet --no-verify --message "The working tree"

consume_by_cmake -DKTUNE_GIT_URL="file://$scratch/repository" -DKTUNE_CUDA_INCLUDE_DIR="$cuda_include"
cmake --install consumer/build --prefix installed
[ ! -e installed ] || fail "ktune installed itself along with the application"
