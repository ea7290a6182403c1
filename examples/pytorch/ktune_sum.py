"""Sum a PyTorch tensor with ktune_reduce, through ctypes.

python3 ktune_sum.py [PATH/TO/libktune.so.0]
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_int64, c_void_p

import torch

# From <ktune/ops.h>.
TYPES = {torch.float32: 11, torch.float64: 12}
SUM = 1


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 1024))


def load(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    error = POINTER(Error)
    library.ktune_open.argtypes = (POINTER(c_void_p), c_char_p, error)
    library.ktune_close.argtypes = (c_void_p,)
    library.ktune_handle_open.argtypes = (POINTER(c_void_p), c_void_p, error)
    library.ktune_handle_close.argtypes = (c_void_p,)
    buffer = (c_void_p, c_int)  # its address and its type
    library.ktune_reduce.argtypes = (c_void_p, *buffer, *buffer, c_int64, c_int, c_void_p, error)
    return library


class Handle:
    """ktune's operations on the current device, for one stream at a time."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._error = Error()
        self._handle = c_void_p()
        db = c_void_p()
        library.ktune_open(byref(db), None, None)  # with no database, shipped winners are used
        status = library.ktune_handle_open(byref(self._handle), db, self._error)
        library.ktune_close(db)
        self._check(status)

    def close(self) -> None:
        torch.cuda.synchronize()
        self._library.ktune_handle_close(self._handle)
        self._handle = c_void_p()

    def sum(self, tensor: torch.Tensor) -> torch.Tensor:
        if not tensor.is_cuda or tensor.dtype not in TYPES:
            raise TypeError("the tensor must be of float32 or float64, and on the GPU")
        tensor = tensor.contiguous()
        result = tensor.new_empty(())
        kind = TYPES[tensor.dtype]
        buffers = (result.data_ptr(), kind, tensor.data_ptr(), kind)
        stream = torch.cuda.current_stream().cuda_stream
        self._check(
            self._library.ktune_reduce(
                self._handle, *buffers, tensor.numel(), SUM, stream, self._error
            )
        )
        return result

    def _check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self._error.message.decode(errors="replace"))


def main() -> int:
    # Small integers, so that their sum is exact in any order.
    values = torch.randint(-8, 9, (10_000_019,), device="cuda")
    handle = Handle(load(sys.argv[1] if len(sys.argv) > 1 else "libktune.so.0"))
    is_right = True
    for dtype in TYPES:
        view = values.to(dtype)[1:]  # not aligned to 16 bytes
        found, expected = handle.sum(view).item(), values[1:].sum().item()
        print(f"{dtype}: ktune gives {found:.0f}, and PyTorch {expected}")
        is_right &= found == expected
    handle.close()
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
