"""Call the GEMM on PyTorch's tensors, and time it beside PyTorch's own, which is cuBLAS's."""

import statistics
from collections.abc import Callable
from pathlib import Path

import torch

import ktune

gemm = ktune.Kernel.from_space(
    Path(__file__).with_name("tma_gemm.yaml"),
    args="bf16 *c, const bf16 *a, const bf16 *b, int m, int n, int k",
)


def milliseconds(call: Callable[[], object], repeats: int = 20) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    call()
    start.record()
    for _ in range(repeats):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / repeats


def main() -> None:
    m = n = k = 4096
    a = torch.randn(m, k, device="cuda", dtype=torch.bfloat16)
    b = torch.randn(n, k, device="cuda", dtype=torch.bfloat16)
    c = torch.empty(m, n, device="cuda", dtype=torch.bfloat16)

    gemm(c, a, b, m, n, k)  # it tunes, unless `tune` or an earlier process has
    torch.testing.assert_close(c.float(), a.float() @ b.float().T, rtol=0.01, atol=0.1)

    # They take turns, so that both see the same clocks.
    shares = [
        milliseconds(lambda: torch.mm(a, b.T, out=c)) / milliseconds(lambda: gemm(c, a, b, m, n, k))
        for _ in range(9)
    ]
    print(f"{gemm.last.config}: {statistics.median(shares):.0%} of the speed of torch.mm")


if __name__ == "__main__":
    main()
