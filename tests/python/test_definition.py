"""Making a kernel, and lookups. None of it needs a GPU."""

import copy
import subprocess
import sys

import pytest

import kernels
import ktune

SAXPY = kernels.ROOT / "examples/saxpy/saxpy.yaml"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"args": "float y[n], x"}, "expected a type and a name.*'x'"),
        ({"args": "float **y, int n"}, "expected a type and a name"),
        ({"args": ""}, "expected a type and a name"),
        ({"args": "int n"}, "needs an array"),
        ({"args": "float *y, int n"}, "'y' needs a length"),
        ({"args": "float y[n], float y[n], int n"}, "'y' is given twice"),
        ({"args": "flaot y[n], int n"}, "^Kernel.scale.: in 'args', unknown type 'flaot'"),
        ({"args": "float y[n], float n"}, "uses 'n', so it must be an integer"),
        ({"grid": "ceil_div(n, blok)"}, "unknown name 'blok'"),
        ({"grid": lambda meta: 1}, "write an expression as a string"),
        ({"params": [64]}, "'params' must be a dict"),
        ({"constraint": ["block > 1"]}, "constraints"),
        ({"launch": {}}, "from_space"),
        ({"strategy": "best"}, "best"),
        ({"tuning": "never"}, "'on', 'off' or 'background'"),
        ({"tuning": False}, "'on', 'off' or 'background'"),
        ({"refrence": print}, "unknown keyword 'refrence'; did you mean 'reference'"),
        ({"shared": 4}, "did you mean 'shared_bytes'"),
        ({"problem": [1]}, "'problem' must be a dict"),
        ({"max_distance": None}, "1 or more"),
        ({"max_distance": 0.5}, "1 or more"),
        ({"ranges": {"m": (1, 2)}}, "'m' cannot have a range"),
        ({"ranges": {"n": (2, 1)}}, "least, greatest"),
        ({"ranges": {"n": (1, 7, 8)}}, "least, greatest"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(ktune.InvalidError, match=message):
        kernels.scale(**changes)


def test_args_may_be_written_as_in_a_prototype():
    assert "(y, x, a, n)" in repr(
        kernels.scale(args="float y[restrict n], const float x[n], float a, long long int n,\n")
    )


def test_a_file_name_is_not_taken_for_code():
    with pytest.raises(ktune.InvalidError, match="pathlib.Path"):
        ktune.Kernel("k.cu", "k", args="float y[1]", params={}, grid=1, block=1)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("float a, const float x[n]", "'y' is missing"),
        ("float a, const float *x, float *y", "nothing gives the key 'n'"),
        ("float a, const float x[n], const float y[n]", "'y' is written to"),
        ("double a, const float x[n], float y[n]", "'a' is double, but the space has f32"),
        ("float a, const float x[2 * n], float y[n]", "'x' has the length 2 . n, but.* n;"),
        ("float a, alignas(16) const float x[n], float y[n]", "'x' has the alignment 16"),
        ("float a[n], const float x[n], float y[n]", "'a' must be a scalar"),
        ("float a, const float x[n], float y[n], int m", "'m' is neither.*a, x, y"),
    ],
)
def test_args_must_fit_a_space_file(args, message):
    with pytest.raises(ktune.InvalidError, match=message):
        ktune.Kernel.from_space(SAXPY, args=args)


def test_a_string_in_an_expression_is_no_name():
    assert kernels.scale(let={"kind": "'a'"}, constraints=['kind == "a"']).name == "scale"


def test_a_space_files_kernel_takes_no_keys_of_a_space():
    with pytest.raises(ktune.InvalidError, match="unknown option 'grid'"):
        ktune.Kernel.from_space(SAXPY, args="float a, const float x[n], float y[n]", grid=1)


def test_a_kernel_is_copied_as_a_function_is():
    scale = kernels.scale(params={"block": range(32, 65, 32), "items": (1,)})
    assert copy.deepcopy([scale])[0] is scale
    assert repr(scale) == "<ktune.Kernel scale(y, x, a, n)>"


def test_best_needs_no_gpu_or_database():
    answer = ktune.best("reduce", type="f32", n=10**7, gpu="NVIDIA H100 80GB HBM3")
    assert answer.match == "nearest"
    assert type(answer.config["block"]) is int
    assert ktune.best("reduce", type="f32", n=10**7, gpu="sm_80").match == "similar-gpu"


@pytest.mark.parametrize(
    ("space", "keywords", "error", "message"),
    [
        ("redcue", {}, ktune.NotFoundError, "reduce"),
        ("reduce", {"typo": "f32", "n": 1}, ktune.InvalidError, "typo"),
        ("reduce", {"type": "f32", "n": -1}, ktune.InvalidError, "'n'"),
        ("reduce", {"db": "none.db"}, ktune.NotFoundError, "none.db"),
        ("reduce", {"db": __file__}, ktune.DatabaseError, "database"),
    ],
)
def test_best_names_a_failure(space, keywords, error, message):
    with pytest.raises(error, match=message):
        ktune.best(space, gpu="sm_90", **keywords)


def test_importing_loads_no_framework_or_cuda():
    code = """import sys, ktune
assert not {"torch", "cupy", "numpy"} & sys.modules.keys()
maps = open("/proc/self/maps").read()
assert "libcuda" not in maps and "libnvrtc" not in maps"""
    subprocess.run([sys.executable, "-c", code], check=True)
