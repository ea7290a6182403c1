"""An RMS norm that tunes itself on the activations of a small model."""

from pathlib import Path

import torch
from torch import nn

import ktune

rms_norm = ktune.Kernel(
    Path(__file__).with_suffix(".cu"),
    "rms_norm<{T}, {block}, {width}>",
    args="""alignas(16) out T y[rows][columns], alignas(16) const T x[rows][columns],
            alignas(16) const T weight[columns], float eps, int rows, int columns""",
    params={"block": [32, 64, 128, 256, 512], "width": [1, 2, 4, 8]},
    constraints=["columns % width == 0", "width * sizeof(T) <= 16"],
    grid="rows",
    block="block",
    bytes="2 * rows * columns * sizeof(T)",
    reference=lambda y, x, weight, eps, rows, columns: nn.functional.rms_norm(
        x, [columns], weight, eps
    ),
)


class TunedRMSNorm(nn.RMSNorm):
    """For inference: a kernel records no gradients."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        columns = x.shape[-1]
        rms_norm(y, x, self.weight, self.eps, x.numel() // columns, columns)
        return y


def make_model(norm: type[nn.RMSNorm], width: int) -> nn.Module:
    torch.manual_seed(0)
    layers = []
    for _ in range(2):
        layers += [nn.Linear(width, width), nn.GELU(), norm(width, eps=1e-6)]
        nn.init.uniform_(layers[-1].weight, 0.5, 1.5)
    return nn.Sequential(*layers).to("cuda", torch.bfloat16)


@torch.no_grad()
def main() -> None:
    width = 1024
    model, plain = make_model(TunedRMSNorm, width), make_model(nn.RMSNorm, width)
    compiled = torch.compile(model, fullgraph=True)

    # The first call tunes, unless an earlier process has. Its winner serves the other two.
    for name, run, tokens in (
        ("eager", model, 512),
        ("eager", model, 700),
        ("compiled", compiled, 512),
    ):
        x = torch.randn(8, tokens, width, device="cuda", dtype=torch.bfloat16)
        torch.testing.assert_close(run(x), plain(x), rtol=0.05, atol=0.05)
        print(f"{name}, {tokens} tokens: {rms_norm.last.config} ({rms_norm.last.match})")


if __name__ == "__main__":
    main()
