"""What only the real frameworks show."""

import pytest

import kernels
import ktune

pytestmark = pytest.mark.gpu

N = 1000


@pytest.fixture
def torch():
    import torch

    torch.compiler.reset()
    return torch


@pytest.fixture
def saxpy():
    return kernels.saxpy(tuning="off")


def test_the_traps_of_a_tensor_are_refused(torch, saxpy):
    y, x = torch.zeros(N, device="cuda"), torch.ones(N, device="cuda")
    weight = torch.nn.Parameter(x)
    negated = torch.ones(1, device="cuda", dtype=torch.complex64).conj().imag
    for bad, message in [(negated, "negated"), (weight, "requires a gradient")]:
        with pytest.raises(ktune.ArgumentError, match=message):
            saxpy(1, 1, bad, y)
    with torch.no_grad():
        saxpy(N, 1, weight, y)
    with torch.inference_mode():
        z = y.clone()
        saxpy(N, 1, weight, z)
    assert (y.sum().item(), z.sum().item()) == (N, 2 * N)


def test_a_host_array_is_refused(torch, saxpy):
    for x in (torch.ones(N), torch.ones(N).numpy()):
        with pytest.raises(ktune.ArgumentError, match="'x' is not in the memory of a CUDA GPU"):
            saxpy(N, 1, x, torch.zeros(N, device="cuda"))


def test_a_tensor_without_the_exchange_api_is_read_too(torch, saxpy):
    class Older(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    y, x = torch.zeros(N, device="cuda"), torch.ones(N, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        saxpy(N, 1, x.as_subclass(Older), y)
        assert y.sum().item() == N


def test_autograd_notices_a_write(torch, saxpy):
    y, x = torch.zeros(N, device="cuda"), torch.ones(N, device="cuda")
    loss = (torch.nn.Parameter(x.clone()) * y).sum()
    saxpy(N, 1, x, y)
    assert x._version == 0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_call_is_ordered_on_the_current_stream(torch, saxpy):
    y, x = torch.zeros(N, device="cuda"), torch.zeros(N, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        saxpy(N, 1, x, y)
        torch.cuda._sleep(20_000_000)
        x.fill_(1)
        saxpy(N, 1, x, y)
        assert y.sum().item() == N


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compiled_code_has_no_graph_break_and_sees_the_writes(torch, saxpy, backend):
    @torch.compile(fullgraph=True, dynamic=True, backend=backend)
    def step(x, y, a):
        before = y + 1
        saxpy(x.numel(), a, x, y)
        z = torch.ones_like(x)
        saxpy(x.numel(), 2, y, z)
        return before, z, ktune.sum(z), ktune.argmax(z), ktune.histogram(z, 2, (0, 16))

    for n, a in ((N, 3.0), (77, 0.5)):
        y = torch.zeros(n, device="cuda")
        before, z, total, index, counts = step(torch.ones(n, device="cuda"), y, a)
        assert (before.tolist(), y.tolist(), z.tolist()) == ([1] * n, [a] * n, [1 + 2 * a] * n)
        assert (total.item(), index.item(), counts.tolist()) == (n + 2 * a * n, 0, [n, 0])


def test_the_built_in_operations_compile_with_no_graph_break(torch):
    largest = ktune.Reduction("fabs(x)", "fmax(a, b)", "0")

    def step(x, offsets):
        return (
            *ktune.mean_var(x, 0, keepdim=True),
            largest(x, -1),
            ktune.logsumexp(x.ravel(), offsets=offsets),
            ktune.histogram(x, [-1, 0, 2], dim=-1),
            ktune.histogram2d(x, x, 3, ((0, 1), (0, 2))),
            ktune.bincount(offsets, 9),
        )

    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend="aot_eager")
    for shape in (5, 7), (9, 300):
        arrays = torch.randn(shape, device="cuda"), torch.tensor([0, 8, 30], device="cuda")
        torch.testing.assert_close(compiled(*arrays), step(*arrays), rtol=0, atol=0)


def test_compiled_code_refuses_to_lose_a_gradient(torch, saxpy):
    x = torch.ones(N, device="cuda", requires_grad=True)
    step = torch.compile(lambda x, y: saxpy(N, 1, x, y), backend="aot_eager")
    with pytest.raises(ktune.ArgumentError, match="requires a gradient"):
        step(x, torch.zeros(N, device="cuda"))


def test_the_operator_passes_pytorchs_checks(torch, saxpy):
    from ktune import _torch  # noqa: F401

    y, x = torch.zeros(N, device="cuda"), torch.ones(N, device="cuda")
    torch.library.opcheck(torch.ops.ktune.launch.default, (saxpy._number, [y], [x], [N], [2.0]))
    for dtype in (torch.bfloat16, torch.uint8):
        arguments = ["sum"], x.to(dtype), None, None, 0, 1, False
        torch.library.opcheck(torch.ops.ktune.reduce.default, arguments)


def test_jax_arrays_work(saxpy, torch):
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    x = jax.numpy.arange(N, dtype="float32")
    y = torch.zeros(N, device="cuda")
    saxpy(N, 2, x, y)
    assert y.tolist() == list(range(0, 2 * N, 2))
    total = ktune.sum(x)
    assert isinstance(total, jax.Array)
    assert total.item() == N * (N - 1) / 2
