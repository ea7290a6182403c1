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
    assert xp.read(ktune.histogram(xp.array(VALUES, "u8"), bins=2, range=(0, 10))) == [2, 2]


def test_an_empty_sum_is_zero(xp):
    assert xp.read(ktune.sum(xp.array([]))) == [0]


def test_misuse_is_named(xp):
    x = xp.array(VALUES)
    for call, error, message in [
        (lambda: ktune.sum(VALUES), ktune.ArgumentError, "must be an array"),
        (lambda: ktune.max(x[::2]), ktune.ArgumentError, "not contiguous"),
        (lambda: ktune.histogram(x, 0, (0, 1)), ktune.ArgumentError, "'bins'"),
        (lambda: ktune.histogram(x, 4, (1, 0)), ktune.InvalidError, "can hold nothing"),
        (lambda: ktune.histogram(xp.array([1], "i64"), 4, (0, 1)), ktune.UnsupportedError, "i64"),
    ]:
        with pytest.raises(error, match=message):
            call()
