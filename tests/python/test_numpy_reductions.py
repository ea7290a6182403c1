"""The built-in reductions agree with NumPy in double precision, on seeded shapes."""

import math

import numpy as np
import pytest
import torch

import ktune

FLOATS = [torch.float32, torch.bfloat16, torch.float16, torch.float64]
INTEGERS = [torch.uint8, torch.int32, torch.int64]
L1_NORM = ktune.Reduction("fabs(x)", "a + b", "0")


def logsumexp(x, axis):
    return np.logaddexp.reduce(x, axis, initial=-np.inf)


OPERATORS = {  # in ktune and in NumPy
    "sum": (ktune.sum, np.sum),
    "min": (ktune.min, np.min),
    "max": (ktune.max, np.max),
    "argmin": (ktune.argmin, np.argmin),
    "argmax": (ktune.argmax, np.argmax),
    "min_max": (ktune.min_max, lambda x, axis: (x.min(axis), x.max(axis))),
    "mean_var": (ktune.mean_var, lambda x, axis: (x.mean(axis), x.var(axis))),
    "norm": (ktune.norm, lambda x, axis: np.sqrt((x * x).sum(axis))),
    "logsumexp": (ktune.logsumexp, logsumexp),
    "custom": (L1_NORM, lambda x, axis: np.abs(x).sum(axis)),
}
CASES = [(op, dtype) for op in OPERATORS for dtype in FLOATS[:2]]
CASES += [(op, dtype) for op in ("argmin", "mean_var", "logsumexp") for dtype in FLOATS[2:]]
CASES += [(op, dtype) for op in ("sum", "argmax", "min_max") for dtype in INTEGERS]
each_case = pytest.mark.parametrize(("op", "dtype"), CASES, ids=str)


def on_host(x):
    return (x.double() if x.is_floating_point() else x.long()).cpu().numpy()


def draw(rng, shape, dtype):
    """It starts at any element of an allocation."""
    count, skip = math.prod(shape), int(rng.integers(4))
    values = (
        rng.normal(3, 2, count + skip) if dtype in FLOATS else rng.integers(256, size=count + skip)
    )
    return torch.from_numpy(values).to("cuda", dtype)[skip:].view(shape)


def size(rng, most):
    return int(most ** rng.random())


def assert_agrees(found, expected):
    pairs = zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]
    for ours, theirs in pairs:
        tolerance = {torch.float32: 2e-5, torch.float64: 1e-11}.get(ours.dtype, 0)
        assert ours.shape == np.shape(theirs)
        np.testing.assert_allclose(on_host(ours), theirs, tolerance, tolerance)


@each_case
def test_along_an_axis(rng, op, dtype):
    ours, theirs = OPERATORS[op]
    for _ in range(6):
        outer = size(rng, 1 << 12)
        length = size(rng, (1 << 20) // outer)
        x = draw(rng, (outer, length, size(rng, (1 << 20) // outer // length)), dtype)
        for dim in range(3):
            assert_agrees(ours(x, dim), theirs(on_host(x), dim))
    assert_agrees(ours(x), theirs(on_host(x).ravel(), 0))


@each_case
def test_rows_with_a_pitch(rng, op, dtype):
    ours, theirs = OPERATORS[op]
    for length in (3, 2 + size(rng, 1000), 5000 + size(rng, 50000)):
        x = draw(rng, (37, length + size(rng, 40)), dtype)[:, :length]
        assert_agrees(ours(x, -1), theirs(on_host(x), -1))


@each_case
def test_segments(rng, op, dtype):
    ours, theirs = OPERATORS[op]
    skewed = np.ceil(rng.random(500) ** -2)
    for lengths in (
        1 + rng.integers(9, size=3000),
        skewed.clip(1, 1e5),
        (3001 * skewed[:40]).clip(1, 1e5),
    ):
        offsets = np.cumsum([5, *lengths]).astype(int)
        x = draw(rng, (offsets[-1] + 3,), dtype)
        each = np.array([theirs(part, 0) for part in np.split(on_host(x), offsets)[1:-1]]).T
        offset_type = torch.int32 if dtype == torch.float32 else torch.int64
        assert_agrees(ours(x, offsets=torch.tensor(offsets, dtype=offset_type).cuda()), each)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32], ids=str)
def test_dot(rng, dtype):
    for shape in (1000, 3), (70, 768), (3, 100003):
        x, y = draw(rng, shape, dtype), draw(rng, shape, dtype)
        for dim in 0, 1, None:
            assert_agrees(ktune.dot(x, y, dim), (on_host(x) * on_host(y)).sum(dim))


def layouts(rows):
    """Each way to reduce those rows, as an array and the keywords for it."""
    x = torch.tensor(rows, dtype=torch.float32, device="cuda")
    offsets = torch.arange(len(x) + 1, device="cuda") * x.shape[1]
    return (x, {"dim": 1}), (x.T.contiguous(), {"dim": 0}), (x.ravel(), {"offsets": offsets})


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (ktune.sum, 0),
        (ktune.norm, 0),
        (ktune.min, math.inf),
        (ktune.argmax, -1),
        (ktune.logsumexp, -math.inf),
        (lambda x, **layout: ktune.mean_var(x, **layout)[0], math.nan),
        (ktune.Reduction("x", "a * b", "1"), 1),
    ],
)
def test_no_elements_give_what_the_header_says(operation, expected):
    for x, layout in layouts([[], [], []]):
        np.testing.assert_equal(on_host(operation(x, **layout)), [expected] * 3)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("op", ["sum", "min_max", "argmin", "argmax", "norm", "logsumexp"])
@pytest.mark.parametrize("length", [5, 300, 70000])
def test_nan_infinities_and_ties(op, length):
    ours, theirs = OPERATORS[op]
    rows = np.ones((6, length))
    rows[1, [2, -1]], rows[2, -2], rows[3, 1], rows[4] = math.nan, math.inf, -math.inf, -math.inf
    rows[5, [3, -1]] = 1000
    for x, layout in layouts(rows):
        assert_agrees(ours(x, **layout), theirs(rows, 1))


def test_the_variance_survives_a_large_mean(rng):
    rows = rng.normal(1e4, 1, (5, 100000)).astype(np.float32)
    for x, layout in layouts(rows):
        variance = ktune.mean_var(x, ddof=1, **layout)[1]
        np.testing.assert_allclose(on_host(variance), rows.astype(float).var(1, ddof=1), 1e-3)


def test_each_launch_gives_the_same_bits(rng):
    for x, layout in layouts(rng.normal(size=(7, 1000003))):
        assert len({tuple(ktune.sum(x, **layout).tolist()) for _ in range(50)}) == 1


def test_unsorted_offsets_harm_nothing(rng):
    x = torch.ones(10000, device="cuda")
    for segments in 5000, 3:
        for bound in 2**40, 20000:
            ktune.sum(x, offsets=torch.from_numpy(rng.integers(-bound, bound, segments + 1)).cuda())
    assert ktune.sum(x, offsets=torch.tensor([0, 0, 10000]).cuda()).tolist() == [0, 10000]


def test_counts_past_two_to_the_32():
    n = 2**32 + 8
    x = torch.ones(2 * n, dtype=torch.uint8, device="cuda")
    x[-1] = 2
    offsets = torch.tensor([0, n, 2 * n], device="cuda")
    assert ktune.sum(x.view(2, n), 1).tolist() == [n, n + 1]
    assert ktune.argmax(x.view(2, n), 1).tolist() == [0, n - 1]
    assert ktune.argmax(x.view(n, 2), 0).tolist() == [0, n - 1]
    assert ktune.argmax(x, offsets=offsets).tolist() == [0, n - 1]
    assert ktune.max(x.view(n, 2), 1)[-2:].tolist() == [1, 2]
    assert ktune.max(x.view(2, n), 0)[-2:].tolist() == [1, 2]


def test_a_users_reduction_can_be_tuned(rng):
    x = draw(rng, (300, 1000), torch.float32)
    count_positive = ktune.Reduction("x > 0", "a + b", "0", dtype="i32")
    assert "method" in count_positive.tune(x, 1, budget=8).config
    assert_agrees(count_positive(x, 1), (on_host(x) > 0).sum(1))
