"""The expected output of convolution.cu, from NumPy: reference.py HEIGHT WIDTH RADIUS FOLDER."""

import sys
from pathlib import Path

import numpy as np


def main() -> None:
    height, width, radius = map(int, sys.argv[1:4])
    folder = Path(sys.argv[4])
    side = 2 * radius + 1
    weights = np.load(folder / "weights.npy").reshape(side, side)
    image = np.load(folder / "image.npy").reshape(height, width)

    padded = np.pad(image.astype(np.float64), radius)
    result = np.zeros((height, width))
    for (dy, dx), weight in np.ndenumerate(weights):
        result += weight * padded[dy : dy + height, dx : dx + width]
    np.save(folder / "result.expected.npy", result)


if __name__ == "__main__":
    main()
