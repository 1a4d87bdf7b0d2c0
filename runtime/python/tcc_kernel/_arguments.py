"""What a launch needs to know of the arguments that the extension cannot read by itself."""

import functools
import gc
import math
import numbers
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _devices, _native
from .errors import ArgumentError
from .language._types import dtype, dtype_of
from .tools.tensor_descriptor import TensorDescriptor

if TYPE_CHECKING:
    from .compiler import CompiledKernel

# As in native.h.
ANYWHERE, HOST, GPU = 0, 1, 2

# As in internal.h.
_READ_ONLY, _ON_GPU = 1, 2
_HOST_BUFFER = struct.Struct("PNQPPN")

_NUMPY_KINDS = {"b": "bool", "i": "int{}", "u": "uint{}", "f": "float{}"}

# PyTorch's own, once a launch has seen one.
_tensor_types: set[type] = set()


class Memory(NamedTuple):
    address: int
    pointer_type: str  # "*fp32"
    place: int
    # Of a descriptor: what shapes its code, and the words that follow its address.
    block: tuple[object, ...] | None = None
    words: tuple[int, ...] = ()


@functools.cache
def _pointer_to(element: object) -> str:
    return "*" + dtype_of(element).spelling


@functools.cache
def _read_tensors_directly(torch: Any) -> None:
    _tensor_types.update((torch.Tensor, torch.nn.Parameter))
    _native.set_hook("tensor_type", torch.Tensor)
    _native.set_hook("weight_type", torch.nn.Parameter)
    _native.set_exchange(getattr(torch.Tensor, "__dlpack_c_exchange_api__", None))


def _tensor_memory(tensor: Any) -> Memory:
    if getattr(tensor, "is_cuda", False):
        place = GPU
    elif getattr(tensor, "is_cpu", False):
        place = HOST
    elif hasattr(tensor, "is_cpu"):
        raise ArgumentError(f"a kernel cannot use a tensor on the device '{tensor.device}'")
    else:
        place = ANYWHERE
    if torch := _devices.imported_torch():
        _read_tensors_directly(torch)
    return Memory(tensor.data_ptr(), _pointer_to(tensor.dtype), place)


def _array_memory(array: Any, interface: dict[str, Any], place: int) -> Memory:
    order, kind, size = interface["typestr"][0], interface["typestr"][1], interface["typestr"][2:]
    if order == ">":
        raise ArgumentError("a kernel cannot use a big-endian array")
    # The interface has no spelling for bfloat16 and the 8-bit floats, which ml_dtypes adds.
    is_plain = kind in _NUMPY_KINDS and not hasattr(array, "dtype")
    element = _NUMPY_KINDS[kind].format(8 * int(size)) if is_plain else getattr(array, "dtype", kind)
    return Memory(interface["data"][0], _pointer_to(element), place)


def memory_of(value: Any) -> Memory | None:
    if isinstance(value, TensorDescriptor):
        base = memory_of(value.base)
        block = (tuple(value.block_shape), value.padding)
        return base and Memory(*base[:3], block, (*value.shape, *value.strides))
    if hasattr(value, "data_ptr"):
        return _tensor_memory(value)
    if hasattr(value, "__cuda_array_interface__"):
        return _array_memory(value, value.__cuda_array_interface__, GPU)
    if hasattr(value, "__array_interface__") and plain_number(value) is None:
        return _array_memory(value, value.__array_interface__, HOST)
    return None


def element_type(value: object) -> dtype:
    memory = memory_of(value)
    if not memory:
        raise ArgumentError(f"a tensor or an array is needed, not {type(value).__name__}")
    return dtype_of(memory.pointer_type.removeprefix("*"))


def plain_number(value: Any) -> int | float | None:
    """Python's own number for one of NumPy's, or any other that is registered as such."""
    if isinstance(value, bool) or type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) else None


def _describe(value: Any) -> tuple[object, ...] | int | float | None:
    """A Memory, a number, or None for a constant."""
    if type(value) in _tensor_types and value.is_cuda:
        # Every launch comes here under a PyTorch that lacks DLPack's C interface, so this is kept short.
        return value.data_ptr(), _pointer_to(value.dtype), GPU, None, ()
    return memory_of(value) or plain_number(value)


def _buffers(values: Iterable[Any]) -> Iterator[tuple[Any, Memory]]:
    for value in values:
        if isinstance(value, tuple | list):
            yield from _buffers(value)
        elif isinstance(value, TensorDescriptor):
            yield from _buffers([value.base])
        elif memory := memory_of(value):
            yield value, memory


def _wants_gpu(values: tuple[object, ...]) -> bool:
    """Decides for a launch whose memory is in both places, or in neither."""
    buffers = list(_buffers(values))
    if not any(memory.place == GPU for _, memory in buffers):
        return _devices.has_gpu()
    for index, value in enumerate(values):
        for buffer, memory in _buffers([value]):
            if memory.place == HOST and memory.address and not getattr(buffer, "is_pinned", bool)():
                raise ArgumentError(
                    f"argument {index + 1} is on the CPU and others are on a GPU; move it, or pin its memory"
                )
    return True


def _span(address: int, shape: Sequence[int], strides: Sequence[int] | None, size: int) -> tuple[int, int]:
    """The address and size of the memory from an array's lowest element to its highest."""
    if not strides or 0 in shape:
        return address, math.prod(shape) * size
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return address + sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + size


def _interface_of(array: Any) -> dict[str, Any] | None:
    return getattr(array, "__cuda_array_interface__", None) or getattr(array, "__array_interface__", None)


def _interface_span(interface: dict[str, Any]) -> tuple[int, int]:
    size = int(interface["typestr"][2:])
    return _span(interface["data"][0], interface["shape"], interface.get("strides"), size)


def _host_buffer(buffer: Any, place: int) -> bytes:
    """A HostBuffer: all the memory that the buffer is a view of, as a GPU would let a kernel use."""
    flags = _ON_GPU * (place == GPU)
    if hasattr(buffer, "untyped_storage"):
        storage, pointer, size = buffer.untyped_storage(), buffer.data_ptr(), buffer.element_size()
        view = _span(pointer, buffer.shape, [stride * size for stride in buffer.stride()], size)
        return _HOST_BUFFER.pack(storage.data_ptr(), storage.nbytes(), flags, pointer, *view)
    whole = interface = _interface_of(buffer)
    if not interface or not whole:
        raise ArgumentError(f"the simulator cannot tell the size of a {type(buffer).__name__}")
    while base := _interface_of(getattr(buffer, "base", None)):
        buffer, whole = buffer.base, base
    flags |= _READ_ONLY * bool(whole["data"][1])
    return _HOST_BUFFER.pack(
        *_interface_span(whole), flags, interface["data"][0], *_interface_span(interface)
    )


def _storage_buffer(tensor: Any) -> bytes:
    storage = tensor.untyped_storage()
    return _HOST_BUFFER.pack(storage.data_ptr(), storage.nbytes(), 0, 0, 0, 0)


def _live_tensors() -> list[object]:
    tensors = (item for item in gc.get_objects() if type(item) in _tensor_types)
    return [t for t in tensors if t.is_cpu and _devices.imported_torch()._C._has_storage(t)]


def _gpu_to_copy_from(kernel: "CompiledKernel") -> tuple[object, int]:
    if not _devices.is_checking():
        raise ArgumentError("the kernel is loaded on one device, and an argument is on another")
    if kernel._follows_addresses:
        raise ArgumentError(
            f"TCC_KERNEL_CHECK cannot check '{kernel.name}' on copies of a GPU's tensors, since it makes "
            "pointers from integers; give it CPU tensors"
        )
    if _devices.is_capturing():
        raise ArgumentError("TCC_KERNEL_CHECK cannot check a launch that is being captured in a graph")
    index = _devices.current_gpu()
    return _devices.open_device(index).handle, index


def _host_buffers(kernel: "CompiledKernel", values: tuple[object, ...]) -> tuple[bytes, object, object, int]:
    """What the simulator lets a launch touch, as an array of HostBuffer; what keeps that alive; and the GPU
    that some of it is on, as a handle or None and a number."""
    given = list(_buffers(values))
    gpu = _gpu_to_copy_from(kernel) if any(memory.place == GPU for _, memory in given) else (None, 0)
    others = _live_tensors() if kernel._follows_addresses else []
    buffers = {_host_buffer(buffer, memory.place) for buffer, memory in given} | set(
        map(_storage_buffer, others)
    )
    return b"".join(buffers), (given, others), *gpu


_native.set_hook("describe", _describe)
_native.set_hook("wants_gpu", _wants_gpu)
_native.set_hook("host_buffers", _host_buffers)
