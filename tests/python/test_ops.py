"""The built-in operations."""

import pytest

import ktune

VALUES = [7, 3, 250, 3, 250, 9]


@pytest.mark.parametrize(
    ("operation", "dtype", "expected"),
    [
        (ktune.sum, "f32", 522),  # the only one that the fake driver computes
        pytest.param(ktune.sum, "u8", 522, marks=pytest.mark.gpu),
        pytest.param(ktune.min, "f32", 3, marks=pytest.mark.gpu),
        pytest.param(ktune.max, "i32", 250, marks=pytest.mark.gpu),
        pytest.param(ktune.argmin, "f32", 1, marks=pytest.mark.gpu),
        pytest.param(ktune.argmax, "f32", 2, marks=pytest.mark.gpu),
    ],
)
def test_a_reduction_gives_the_callers_kind_of_array(xp, operation, dtype, expected):
    result = operation(xp.array(VALUES, dtype).reshape(2, 3))
    assert isinstance(result, xp.type)
    assert result.shape == ()
    assert xp.read(result) == [expected]


def test_a_histogram_leaves_out_what_is_not_in_its_range(xp):
    assert xp.read(
        ktune.histogram(xp.array(VALUES, "u8"), bins=2, range=(0, 10), closed=False)
    ) == [2, 2]


def test_an_empty_sum_is_zero(xp):
    assert xp.read(ktune.sum(xp.array([]))) == [0]


@pytest.mark.parametrize(
    ("dim", "keepdim", "shape", "expected"),
    [
        (0, False, (3, 2), [6, 8, 10, 12, 14, 16]),
        (1, True, (2, 1, 2), [6, 9, 24, 27]),
        (-1, False, (2, 3), [1, 5, 9, 13, 17, 21]),
        ((2, 1), False, (2,), [15, 51]),
    ],
)
def test_a_reduction_along_axes(xp, dim, keepdim, shape, expected):
    result = ktune.sum(xp.array(range(12)).reshape(2, 3, 2), dim, keepdim=keepdim)
    assert (tuple(result.shape), xp.read(result)) == (shape, expected)


def test_segments_and_dot_products(xp):
    x = xp.array(VALUES)
    assert xp.read(ktune.sum(x, offsets=xp.array([1, 3, 3, 6], "i32"))) == [253, 0, 262]
    assert xp.read(ktune.dot(x, xp.array([1, 2, 0, 0, 0, 3]))) == [40]


def test_a_users_reduction_is_preloaded_and_tuned(first_xp):
    x = first_xp.array(VALUES).reshape(2, 3)
    l1_norm = ktune.Reduction("fabs(x)", "a + b", "0", dtype="float32")
    ktune.preload(l1_norm, x, 1)
    assert first_xp.read(l1_norm(x, 1)) == [260, 262]
    assert len(l1_norm.tune(x, 1, budget=3).trials) == 3
    assert first_xp.read(l1_norm(x, 1)) == [260, 262]


def test_each_kind_of_histogram(xp):
    x, weights = xp.array(VALUES), xp.array([1, 2, 4, 8, 16, 32])
    indices = xp.array([1, 0, 5, 1, -1, 1], "i32")
    for counts, expected in [
        (ktune.histogram(x, 2, (3, 9)), [2, 2]),
        (ktune.histogram(x, 2, (3, 9), closed=False), [2, 1]),
        (ktune.histogram(x, [0, 8, 250], weights=weights), [11, 52]),
        (ktune.histogram(x.reshape(2, 3), 2, (0, 16), dim=-1), [2, 0, 1, 1]),
        (ktune.histogram2d(x, weights, (1, 2), ((0, 10), (0, 8))), [2, 1]),
        (ktune.bincount(indices, 3), [1, 3, 0]),
        (ktune.bincount(indices, 3, weights=weights), [2, 41, 0]),
    ]:
        assert xp.read(counts) == expected


def test_misuse_is_named(xp):
    x, cube = xp.array(VALUES), xp.array(VALUES).reshape(1, 2, 3)
    for call, error, message in [
        (lambda: ktune.sum(VALUES), ktune.ArgumentError, "must be an array"),
        (lambda: ktune.max(x[::2]), ktune.ArgumentError, "not contiguous"),
        (lambda: ktune.sum(x, 1), ktune.ArgumentError, "has 1 ax"),
        (lambda: ktune.sum(cube, (0, 2)), ktune.ArgumentError, "adjacent"),
        (lambda: ktune.sum(cube, offsets=x), ktune.ArgumentError, "one axis"),
        (lambda: ktune.sum(x, offsets=x), ktune.UnsupportedError, "the offsets are f32"),
        (lambda: ktune.norm(xp.array([1], "i32")), ktune.UnsupportedError, "floating-point"),
        (lambda: ktune.dot(x, cube), ktune.ArgumentError, "differ"),
        (lambda: ktune.dot(x, xp.array(VALUES, "i32")), ktune.ArgumentError, "must hold f32"),
        (lambda: ktune.Reduction("y", "a + b", "0")(x), ktune.CompileError, '"y" is undefined'),
        (lambda: ktune.histogram(x, 0, (0, 1)), ktune.ArgumentError, "'bins'"),
        (lambda: ktune.histogram(x, 4), ktune.ArgumentError, "need a 'range'"),
        (lambda: ktune.histogram(x, 4, (1, 0)), ktune.InvalidError, "can hold nothing"),
        (lambda: ktune.histogram(x, [0, 2, 1]), ktune.ArgumentError, "sorted"),
        (lambda: ktune.histogram(x, [0, 1], weights=cube), ktune.ArgumentError, "shape of 'x'"),
        (lambda: ktune.bincount(x, 4), ktune.UnsupportedError, "the indices are f32"),
    ]:
        with pytest.raises(error, match=message):
            call()
