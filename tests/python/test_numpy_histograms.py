"""The built-in histograms agree with NumPy in double precision, on seeded data."""

import numpy as np
import pytest
import torch
from test_numpy_reductions import FLOATS, INTEGERS, on_host, size

import ktune

LOW, HIGH = 3, 200.5
each_type = pytest.mark.parametrize("dtype", FLOATS + INTEGERS, ids=str)


def draw(rng, count, dtype, edges):
    """Half of the samples are on an edge, as far as their type allows."""
    values = np.where(rng.random(count) < 0.5, rng.uniform(0, 255, count), rng.choice(edges, count))
    if dtype in FLOATS:
        values[rng.integers(count, size=3)] = np.nan, np.inf, -np.inf
    return torch.from_numpy(np.append(0, values)).to("cuda", dtype)[1:]


def weigh(rng, x, dtype=torch.float32):
    return torch.from_numpy(rng.random(x.shape)).to("cuda", dtype)


def assert_agrees(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_allclose(on_host(found), expected, 1e-9, 1e-7)


@each_type
def test_even_bins(rng, dtype):
    for bins in 1, size(rng, 300), 5000, 300000:
        x = draw(rng, 100 + size(rng, 1 << 20), dtype, np.linspace(LOW, HIGH, bins + 1))
        expected, _ = np.histogram(on_host(x), bins, (LOW, HIGH))
        assert_agrees(ktune.histogram(x, bins, (LOW, HIGH)), expected)


@each_type
def test_uneven_edges(rng, dtype):
    for edges in (
        [LOW, 7, 7, HIGH],
        np.sort(rng.uniform(0, 255, 2 + size(rng, 5000))),
        np.sort(rng.uniform(0, 255, 14001)),  # for which the guide table has little room
        np.geomspace(1e-3, 255, 70001),
    ):
        x = draw(rng, 100 + size(rng, 1 << 20), dtype, edges)
        expected, _ = np.histogram(on_host(x), edges)
        assert_agrees(ktune.histogram(x, edges), expected)
        assert_agrees(ktune.histogram(x, torch.tensor(edges, dtype=torch.float64).cuda()), expected)


@pytest.mark.parametrize("weight_type", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("bins", [7, 4096, 100000, [0, 1, 10, 100]], ids=str)
def test_weights(rng, bins, weight_type):
    x = draw(rng, 300001, torch.float32, [LOW, 100, HIGH])
    weights = weigh(rng, x, weight_type)
    expected, _ = np.histogram(on_host(x), bins, (LOW, HIGH), weights=on_host(weights))
    assert_agrees(ktune.histogram(x, bins, (LOW, HIGH), weights=weights), expected)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_bincount(rng, dtype):
    for bins in 5, 256, 70000:
        x = torch.from_numpy(rng.integers(-9, bins + 9, 200003)).to("cuda", dtype)
        weights, indices = weigh(rng, x), on_host(x)
        kept = (indices >= 0) & (indices < bins)
        assert_agrees(ktune.bincount(x, bins), np.bincount(indices[kept], minlength=bins))
        expected = np.bincount(indices[kept], on_host(weights)[kept], bins)
        assert_agrees(ktune.bincount(x, bins, weights=weights), expected)


def test_edges_on_the_gpu_may_be_floats():
    x = torch.tensor([0.5, 1, 3], device="cuda")
    assert ktune.histogram(x, torch.linspace(0, 4, 3, device="cuda")).tolist() == [2, 1]


@pytest.mark.parametrize(
    "bins", [128, np.array([3, 700]), ([0, 5, 200], [1, 2, 4, 99]), (4, [0, 9, 255])]
)
def test_two_dimensions(rng, bins):
    x, y = (draw(rng, 200003, torch.float32, [LOW, 9, 99, HIGH]) for _ in range(2))
    ranges = (LOW, HIGH), (0, 99)
    for weights in None, weigh(rng, x):
        on_cpu = None if weights is None else on_host(weights)
        expected, *_ = np.histogram2d(on_host(x), on_host(y), bins, ranges, weights=on_cpu)
        assert_agrees(ktune.histogram2d(x, y, bins, ranges, weights=weights), expected)


@pytest.mark.parametrize(("rows", "length"), [(3000, 17), (40, 5001), (2, 300001)])
def test_a_histogram_for_each_row(rng, rows, length):
    x = draw(rng, rows * (length + 3), torch.bfloat16, [LOW, HIGH]).view(rows, -1)[:, :length]
    expected = np.array([np.histogram(row, 50, (LOW, HIGH))[0] for row in on_host(x)])
    assert_agrees(ktune.histogram(x, 50, (LOW, HIGH), dim=-1), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8], ids=str)
@pytest.mark.parametrize("bins", [2, [0, 2, 4]], ids=str)
def test_the_last_bin_may_be_open(dtype, bins):
    x = torch.tensor([0, 2, 3, 4, 4], dtype=dtype, device="cuda")
    assert ktune.histogram(x, bins, (0, 4)).tolist() == [1, 4]
    assert ktune.histogram(x, bins, (0, 4), closed=False).tolist() == [1, 2]
    assert ktune.histogram(x[:0], bins, (0, 4)).tolist() == [0, 0]


def test_a_count_past_two_to_the_32():
    x = torch.ones(2**32 + 5, dtype=torch.uint8, device="cuda")
    assert ktune.histogram(x, [0, 1, 7]).tolist() == [0, len(x)]


def test_bincount_can_be_captured_so_it_never_waits():
    x = torch.zeros(1000, dtype=torch.int64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        counts = ktune.bincount(x, 3)
    x += 2
    graph.replay()
    assert counts.tolist() == [0, 0, 1000]
