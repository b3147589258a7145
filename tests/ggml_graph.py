"""Runs one operation on the native kernels. Each tensor has memory of its own, for a sanitizer to guard."""

import ctypes
from contextlib import ExitStack

import gguf
import numpy as np

from collab_cli.llama.library import call_ggml

Type = gguf.GGMLQuantizationType
_TYPES = {np.dtype(np.float32): Type.F32, np.dtype(np.float16): Type.F16, np.dtype(np.int32): Type.I32}


class _Pointer(ctypes.c_void_p):
    """A subclass, which ctypes does not turn into an integer."""


class _Memory(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("buffer", ctypes.c_void_p), ("no_alloc", ctypes.c_bool)]


def ggml(name, *arguments, result=_Pointer):
    """Floats go as C's floats, arrays as their addresses, and integers as 64 bits."""

    def for_c(value):
        if isinstance(value, np.ndarray):
            return _Pointer(value.ctypes.data)
        if isinstance(value, float):
            return ctypes.c_float(value)
        return ctypes.c_int64(value) if isinstance(value, int) else value

    return call_ggml(f"ggml_{name}", result, *map(for_c, arguments))


def quantised(matrix, kind):
    rows, width = matrix.shape
    stored = np.empty(gguf.quant_shape_to_byte_shape(matrix.shape, kind), np.uint8)
    ggml("quantize_chunk", kind, matrix, stored, 0, rows, width, None)
    return stored


class Graph(ExitStack):
    def __init__(self, library, threads):
        super().__init__()
        start = ctypes.CDLL(library).ggml_backend_init
        start.restype = _Pointer
        self._backend = ggml("backend_dev_init", ggml("backend_reg_dev_get", start(), 0), None)
        self.callback(ggml, "backend_free", self._backend)
        address = ggml("backend_reg_get_proc_address", start(), b"ggml_backend_set_n_threads")
        ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int)(address.value)(self._backend, threads)

    def make(self, name, *arguments):
        """The tensor that ggml's function of this name returns."""
        context = self._context()
        tensor = ggml(name, context, *arguments)
        if name == "permute":
            ggml("backend_view_init", tensor)
        else:
            self.callback(
                ggml, "backend_buffer_free", ggml("backend_alloc_ctx_tensors", context, self._backend)
            )
        return tensor

    def tensor(self, array, kind=None):
        """`kind` is that of quantised bytes."""
        shape = gguf.quant_shape_from_byte_shape(array.shape, kind) if kind else array.shape
        tensor = self.make("new_tensor", kind or _TYPES[array.dtype], len(shape), np.array(shape[::-1]))
        ggml("backend_tensor_set", tensor, array.tobytes(), 0, array.nbytes)
        return tensor

    def supports(self, node):
        return ggml("backend_supports_op", self._backend, node, result=ctypes.c_bool)

    def compute(self, node, shape):
        assert self.supports(node)
        graph = ggml("new_graph", self._context())
        ggml("build_forward_expand", graph, node)
        assert ggml("backend_graph_compute", self._backend, graph, result=ctypes.c_int) == 0
        result = np.empty(shape, np.float32)
        ggml("backend_tensor_get", node, result, 0, result.nbytes)
        return result

    def _context(self):
        context = ggml("init", _Memory(2**17, None, True))
        self.callback(ggml, "free", context)
        return context
