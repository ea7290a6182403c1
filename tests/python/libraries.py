"""Array libraries behind one small interface."""

import contextlib

DTYPES = {"f32": "float32", "f64": "float64", "i32": "int32", "i64": "int64", "u8": "uint8"}
DTYPES |= {"bool": "bool", "c64": "complex64", "c128": "complex128"}


class PyTorch:
    has_streams = True

    def __init__(self):
        import torch

        self.torch = torch
        self.type = torch.Tensor

    def array(self, values, dtype="f32"):
        return self.torch.tensor(
            list(values), dtype=getattr(self.torch, DTYPES[dtype]), device="cuda"
        )

    def read(self, array):
        return array.flatten().tolist()

    def write(self, array, values):
        array.view(-1).copy_(self.torch.tensor(list(values), dtype=array.dtype))

    @contextlib.contextmanager
    def new_stream(self):
        stream = self.torch.cuda.Stream()
        stream.wait_stream(self.torch.cuda.current_stream())
        with self.torch.cuda.stream(stream):
            yield
        stream.synchronize()

    def capture(self, work):
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            work()
        return graph.replay


class CuPy:
    has_streams = True

    def __init__(self):
        import cupy

        self.cupy = cupy
        self.type = cupy.ndarray

    def array(self, values, dtype="f32"):
        return self.cupy.array(list(values), DTYPES[dtype])

    def read(self, array):
        return array.ravel().tolist()

    def write(self, array, values):
        array[...] = self.cupy.array(list(values)).reshape(array.shape)

    @contextlib.contextmanager
    def new_stream(self):
        with self.cupy.cuda.Stream() as stream:
            yield
        stream.synchronize()

    def capture(self, work):
        with self.cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            work()
            graph = stream.end_capture()
        return graph.launch


def make(name):
    if name in ("plain", "exchange"):
        import fake_arrays

        return fake_arrays.Library(name)
    return {"torch": PyTorch, "cupy": CuPy}[name]()
