"""Arrays in the fake driver's memory: one kind with only `__dlpack__`, and one with the C API."""

import contextlib
import copy
import ctypes
import math
import sys
import threading
from ctypes import POINTER, byref, c_int, c_int32, c_int64, c_uint8, c_uint32, c_uint64, c_void_p

cuda = ctypes.CDLL("libcuda.so.1")
assert hasattr(cuda, "fake_cuda_probe"), "put build/fake on LD_LIBRARY_PATH, or pass --gpu"
assert cuda.cuInit(0) == 0

TYPES = {  # the element, and DLPack's code
    "f32": (ctypes.c_float, 2),
    "f64": (ctypes.c_double, 2),
    "i32": (c_int32, 0),
    "i64": (c_int64, 0),
    "u8": (c_uint8, 1),
    "bool": (ctypes.c_bool, 6),
    "bf16": (ctypes.c_uint16, 4),  # this and the next two are their bits
    "f8e4m3": (c_uint8, 10),
    "f8e8m0": (c_uint8, 14),
    "c64": (ctypes.c_float * 2, 5),
    "c128": (ctypes.c_double * 2, 5),
}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("dtype", c_uint8 * 4),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("owner", c_void_p * 2),
        ("flags", c_uint64),
        ("tensor", Tensor),
    )


def python_api(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


new_capsule = python_api("PyCapsule_New", ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)
open_capsule = python_api("PyCapsule_GetPointer", c_void_p, ctypes.py_object, ctypes.c_char_p)
EXCHANGE_NAME = b"dlpack_exchange_api"  # a capsule does not copy its name
current = threading.local()


@contextlib.contextmanager
def on_device(device):
    context = c_void_p()
    assert cuda.cuDevicePrimaryCtxRetain(byref(context), device) == 0
    assert cuda.cuCtxPushCurrent_v2(context) == 0
    yield
    assert cuda.cuCtxPopCurrent_v2(None) == 0


class Array:
    def __init__(self, address, dtype, shape, device=0):
        self.address, self.dtype, self.shape, self.device = address, dtype, shape, device
        self.step = 1
        self.device_type = 2
        self.is_read_only = False

    def __getitem__(self, part):
        start, _, step = indexes = part.indices(self.shape[0])
        view = self.reshape(len(range(*indexes)))
        view.address += start * ctypes.sizeof(TYPES[self.dtype][0])
        view.step = step
        return view

    def reshape(self, *shape):
        view = copy.copy(self)
        view.shape = shape
        return view

    def elements(self):
        return (TYPES[self.dtype][0] * math.prod(self.shape)).from_address(self.address)

    def export(self):
        element, code = TYPES[self.dtype]
        ndim = len(self.shape)
        axes = c_int64 * ndim
        strides = [self.step * math.prod(self.shape[i + 1 :]) for i in range(ndim)]
        dtype = (code, 8 * ctypes.sizeof(element), 1, 0)
        tensor = Tensor(
            self.address,
            (self.device_type, self.device),
            ndim,
            dtype,
            axes(*self.shape),
            axes(*strides),
        )
        exported = Versioned((1, 0), flags=self.is_read_only, tensor=tensor)
        vars(current).setdefault("exported", []).append(exported)  # they have no deleter
        return exported

    def __dlpack__(self, *, stream, max_version):
        return new_capsule(ctypes.addressof(self.export()), b"dltensor_versioned", None)

    def __dlpack_device__(self):
        return self.device_type, self.device

    def __array_namespace__(self):
        return sys.modules[__name__]


@ctypes.PYFUNCTYPE(c_int, ctypes.py_object, POINTER(Tensor))
def read_tensor(array, out):
    out[0] = array.export().tensor
    return 0


@ctypes.PYFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))
def read_stream(device_type, device, out):
    out[0] = getattr(current, "stream", None)
    return 0


calls = [ctypes.cast(call, c_void_p) for call in (read_tensor, read_stream)]
exchange_api = (c_void_p * 7)(1, None, None, None, None, *calls)


class ExchangeArray(Array):
    __dlpack_c_exchange_api__ = new_capsule(ctypes.addressof(exchange_api), EXCHANGE_NAME, None)

    def __dlpack__(self, **_):
        raise AssertionError("the exchange API is quicker")


def from_dlpack(source):
    capsule = source.__dlpack__()
    tensor = Tensor.from_address(open_capsule(capsule, b"dltensor"))
    code, bits = tensor.dtype[:2]
    dtype = next(n for n, (e, c) in TYPES.items() if (c, 8 * ctypes.sizeof(e)) == (code, bits))
    array = Array(tensor.data, dtype, tuple(tensor.shape[: tensor.ndim]), tensor.device[1])
    array.owner = capsule
    return array


class Library:
    type = Array

    def __init__(self, name):
        self.has_streams = name == "exchange"
        self.kind = ExchangeArray if self.has_streams else Array

    def array(self, values, dtype="f32", device=0):
        values = list(values)
        address = c_void_p()
        with on_device(device):
            assert cuda.cuMemAlloc_v2(byref(address), ctypes.c_size_t(16 * len(values) + 1)) == 0
        array = self.kind(address.value, dtype, (len(values),), device)
        self.write(array, values)
        return array

    def read(self, array):
        return [complex(*e) if array.dtype[0] == "c" else e for e in array.elements()]

    def write(self, array, values):
        array.elements()[:] = [(v.real, v.imag) if array.dtype[0] == "c" else v for v in values]

    @contextlib.contextmanager
    def new_stream(self):
        stream = c_void_p()
        with on_device(0):
            assert cuda.cuStreamCreate(byref(stream), 1) == 0
            current.stream = stream.value
            try:
                yield stream
            finally:
                current.stream = None

    def capture(self, work):
        graph, executable = c_void_p(), c_void_p()
        with self.new_stream() as stream:
            assert cuda.cuStreamBeginCapture_v2(stream, 0) == 0
            work()
            assert cuda.cuStreamEndCapture(stream, byref(graph)) == 0
            assert cuda.cuGraphInstantiateWithFlags(byref(executable), graph, c_uint64(0)) == 0

        def replay():
            with on_device(0):
                assert cuda.cuGraphLaunch(executable, None) == 0

        return replay
