"""Calling a kernel, with tuning off."""

import contextlib
import sys
import threading

import pytest

import kernels
import ktune

N = 300


@pytest.fixture(autouse=True)
def tuning_is_off(empty_database, monkeypatch):
    monkeypatch.setenv("KTUNE_TUNING", "off")


def test_the_default_runs_at_any_size_and_nothing_is_stored(xp, tmp_path):
    scale = kernels.scale(default={"items": 2})
    assert scale.last == ({}, "none")
    for n in (N, 1, 0, 5000):
        y = xp.array([-1] * n)
        scale(y, xp.array(range(n)), 2.5, n)
        assert xp.read(y) == [2.5 * i for i in range(n)]
    assert scale.last == ({"block": 64, "items": 2}, "default")
    assert not (tmp_path / "tuned.db").exists()


def test_bad_arguments_are_refused_before_anything_is_queued(xp):
    scale = kernels.scale(args="float y[n], alignas(16) const float x[n], float a, int n")
    y, x = xp.array([0] * N), xp.array([1] * 2 * N)
    for args, message in [
        ((y, x, 2), "takes 4 arguments, but 3"),
        ((y, [1.0], 2, 1), "'x' must be an array"),
        ((y, xp.array([1] * N, "f64"), 2, N), "'x' holds f64, but must hold f32"),
        ((y, x[::2], 2, N), "'x' is not contiguous"),
        ((y, x[1:], 2, N), "'x' is at .* multiple of 16 bytes"),
        ((y, x, 2, N + 1), f"'y' has {N} elements, but must have {N + 1}"),
        ((y, x, 2, -1), "'n' is a size"),
        ((y, x, 2, 2**31), "'n' must be a number that fits in i32"),
        ((y, x, 2, 1.5), "'n' must be a number"),
        ((y, x, "2", N), "'a' must be a number"),
        ((y, x, 1e300, N), "'a' must be a number that fits in f32"),
    ]:
        with pytest.raises(ktune.ArgumentError, match=message):
            scale(*args)
    with pytest.raises(TypeError, match="by position"):
        scale(y, x, 2, n=N)
    assert xp.read(y) == [0] * N
    scale(y, x[4:], 2, N - 1)
    assert xp.read(y) == [2] * (N - 1) + [0]


@pytest.mark.fake
def test_an_array_must_suit_the_gpu():
    from fake_arrays import Library

    xp = Library("plain")
    scale = kernels.scale()
    on_host, read_only = xp.array([0]), xp.array([0])
    on_host.device_type, read_only.is_read_only = 1, True
    for y, message in [
        (on_host, "'y' is not in the memory of a CUDA GPU"),
        (read_only, "'y' is read-only"),
        (xp.array([0], device=1), "'x' is on GPU 0, but the arrays before it are on GPU 1"),
        (xp.array([0], "f8e8m0"), "a type that ktune does not know"),
    ]:
        with pytest.raises(ktune.ArgumentError, match=message):
            scale(y, read_only, 2, 1)
    with Library("exchange").new_stream(), pytest.raises(ktune.ArgumentError, match="stream"):
        scale(Library("exchange").array([0]), read_only, 2, 1)


@pytest.mark.fake
def test_a_call_runs_on_its_arrays_gpu(xp):
    import fake_arrays

    scale = kernels.scale()
    with fake_arrays.on_device(0):
        for device in (1, 0, 1):
            y = xp.array([0], device=device)
            scale(y, xp.array([3], device=device), 2, 1)
            assert xp.read(y) == [6]
            current = fake_arrays.c_int()
            fake_arrays.cuda.cuCtxGetDevice(fake_arrays.byref(current))
            assert current.value == 0


def test_the_arrays_decide_a_generic_type(xp):
    flip = kernels.flip()
    for dtype in ("f32", "u8", "i64", "f32"):
        y = xp.array([0] * 6, dtype)
        flip(y, xp.array(range(6), dtype).reshape(2, 3), 2)
        assert xp.read(y) == [2, 1, 0, 5, 4, 3]
    with pytest.raises(ktune.ArgumentError, match="'x' holds i32, but must hold f32"):
        flip(y, xp.array(range(6), "i32"), 2)


def test_a_generic_type_may_be_fixed(xp):
    flip = kernels.flip(problem={"columns": 1, "T": "i32"})
    with pytest.raises(ktune.ArgumentError, match="'y' holds f32, but must hold i32"):
        flip(xp.array([0]), xp.array([1]), 1)


def test_a_size_may_shape_the_code(xp):
    flip = kernels.flip(args="T y[columns], const T x[columns], int rows", problem={})
    for values in ([1, 2], [1, 2, 3], [4, 5]):
        y = xp.array([0] * len(values))
        flip(y, xp.array(values), 1)
        assert xp.read(y) == values[::-1]


@pytest.mark.parametrize(
    ("args", "sizes"),
    [
        ("float a, const float x[n], float y[n]", ()),
        ("float a, const float *x, float *y, int n", (3,)),
        ("float a, const float *x, float *y, int64_t count", (3,)),
    ],
)
def test_a_space_file_takes_its_size_from_a_length_a_key_or_an_arg(xp, args, sizes):
    saxpy = ktune.Kernel.from_space(kernels.ROOT / "examples/saxpy/saxpy.yaml", args=args)
    y = xp.array([1, 1, 1])
    saxpy(2, xp.array([1, 2, 3]), y, *sizes)
    assert xp.read(y) == [3, 5, 7]


def test_a_space_file_may_have_structs_and_symbols(xp):
    args = "float y[n], const float x[n], const float *weights, short gain, int8_t offset"
    weigh = ktune.Kernel.from_space(kernels.ROOT / "tests/fake/weigh.yaml", args=args)
    y = xp.array([0] * 4)
    weigh(y, xp.array([1] * 4), xp.array([1, 2, 3, 4]), 10, -1)
    assert xp.read(y) == [9, 19, 29, 39]


def test_threads_share_a_kernel_on_their_own_streams(xp):
    saxpy = kernels.saxpy()
    results = {}

    def work(a):
        x, y = xp.array([1] * N), xp.array([0] * N)
        with xp.new_stream():
            for i in range(200):
                saxpy(N - i % 2, a, x, y)
        results[a] = xp.read(y)

    threads = [threading.Thread(target=work, args=(a,)) for a in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {a: [200 * a] * (N - 1) + [100 * a] for a in range(4)}


def test_a_graph_outlives_its_kernel(xp):
    if not xp.has_streams:
        pytest.skip("a capture needs a stream")
    x, y = xp.array([1] * N), xp.array([0] * N)
    replay = xp.capture(lambda: kernels.saxpy()(N, 3, x, y))
    assert xp.read(y) == [0] * N
    replay()
    replay()
    assert xp.read(y) == [6] * N


def test_a_repeated_call_runs_none_of_the_packages_python(xp):
    if not xp.has_streams:
        pytest.skip("its arrays are read through Python")
    scale = kernels.scale()
    y, x = xp.array([0] * N), xp.array([1] * N)
    scale(y, x, 2, N)
    called = []
    sys.setprofile(
        lambda frame, event, _: event == "call" and called.append(frame.f_globals["__name__"])
    )
    for n in (N, N - 1):
        scale(y, x, 2, n)
    sys.setprofile(None)
    assert set(called) <= {"fake_arrays"}


def test_a_call_keeps_no_reference_to_its_arrays(xp):
    scale = kernels.scale()
    y, x = xp.array([0] * N), xp.array([1] * N)
    references = sys.getrefcount(y), sys.getrefcount(x)
    scale(y, x, 2, N)
    with contextlib.suppress(ktune.ArgumentError):
        scale(y, x, 2, N + 1)
    assert (sys.getrefcount(y), sys.getrefcount(x)) == references


def test_a_subclass_launches_too(xp):
    class Saxpy(ktune.Kernel):
        pass

    saxpy = Saxpy.from_space(
        kernels.ROOT / "examples/saxpy/saxpy.yaml", args="float a, const float x[n], float y[n]"
    )
    y = xp.array([1])
    saxpy(2, xp.array([3]), y)
    assert xp.read(y) == [7]
