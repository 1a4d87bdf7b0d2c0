"""What a launch needs to know of the arguments that the extension cannot read by itself."""

import functools
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _devices, _native
from .errors import ArgumentError
from .language._types import dtype, dtype_of
from .tools.tensor_descriptor import TensorDescriptor

# Where memory is, if not on the GPU of a known number. As in native.h.
HOST, SOME_GPU, ANY, NOWHERE = -1, -2, -3, -4

_NUMPY_KINDS = {"b": "bool", "i": "int{}", "u": "uint{}", "f": "float{}"}
# A tensor without memory has its offset for an address, which is below this.
_LOW_ADDRESSES = 1 << 32
# The array interface's number for the stream that PyTorch and the drivers call 0.
_LEGACY_STREAM = 1

# PyTorch's own, once a launch has seen one.
tensor_types: set[type] = set()


class Memory(NamedTuple):
    address: int
    pointer_type: str  # "*fp32"
    place: int
    # Of a descriptor: what shapes its code, and the words that follow its address.
    block: tuple[object, ...] | None = None
    words: tuple[int, ...] = ()
    stream: int | None = None  # that which an array's interface names

    @property
    def is_on_gpu(self) -> bool:
        return self.place >= 0 or self.place == SOME_GPU


@functools.cache
def _pointer_to(element: object) -> str:
    return "*" + dtype_of(element)._spelling


@functools.cache
def _read_tensors_directly(torch: Any) -> None:
    tensor_types.update((torch.Tensor, torch.nn.Parameter))
    _native.set_hook("tensor_type", torch.Tensor)
    _native.set_hook("weight_type", torch.nn.Parameter)
    _native.set_exchange(getattr(torch.Tensor, "__dlpack_c_exchange_api__", None))


def address_of(tensor: Any) -> int | None:
    """None if one of PyTorch's tensors has elements, and no memory for them."""
    if hasattr(tensor, "fake_mode"):
        return None
    try:
        address: int = tensor.data_ptr()
    except RuntimeError:
        return None
    if address >= _LOW_ADDRESSES or not tensor.numel():
        return address
    return None if address == tensor.storage_offset() * tensor.element_size() else address


def _tensor_memory(tensor: Any) -> Memory:
    if torch := _devices.imported_torch():
        _read_tensors_directly(torch)
    pointer, address = _pointer_to(tensor.dtype), address_of(tensor)
    if address is None:
        return Memory(0, pointer, NOWHERE)
    # An empty tensor does not bind the launch to its device.
    if tensor.is_cuda:
        return Memory(address, pointer, tensor.get_device() if address else SOME_GPU)
    if tensor.is_cpu or not address:
        return Memory(address, pointer, HOST if address else ANY)
    raise ArgumentError(f"a kernel cannot use a tensor on the device '{tensor.device}'")


def _array_memory(array: Any, interface: dict[str, Any], place: int) -> Memory:
    order, kind, size = interface["typestr"][0], interface["typestr"][1], interface["typestr"][2:]
    if order == ">":
        raise ArgumentError("a kernel cannot use a big-endian array")
    # The interface has no spelling for bfloat16 and the 8-bit floats, which ml_dtypes adds.
    is_plain = kind in _NUMPY_KINDS and not hasattr(array, "dtype")
    element = _NUMPY_KINDS[kind].format(8 * int(size)) if is_plain else getattr(array, "dtype", kind)
    stream = 0 if interface.get("stream") == _LEGACY_STREAM else interface.get("stream")
    return Memory(interface["data"][0], _pointer_to(element), place, stream=stream)


def memory_of(value: Any) -> Memory | None:
    if isinstance(value, type):
        return None
    if isinstance(value, TensorDescriptor):
        base = memory_of(value.base)
        block = (tuple(value.block_shape), value.padding)
        return base and Memory(*base[:3], block, (*value.shape, *value.strides), base.stream)
    if hasattr(value, "untyped_storage") and hasattr(value, "data_ptr"):
        return _tensor_memory(value)
    if hasattr(value, "data_ptr"):
        place = (
            SOME_GPU if getattr(value, "is_cuda", False) else HOST if getattr(value, "is_cpu", False) else ANY
        )
        return Memory(value.data_ptr(), _pointer_to(value.dtype), place)
    if hasattr(value, "__cuda_array_interface__"):
        return _array_memory(value, value.__cuda_array_interface__, SOME_GPU)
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
    # Every launch comes here under a PyTorch that lacks DLPack's C interface, so the usual case is first.
    if type(value) in tensor_types and value.is_cuda:
        try:
            if (address := value.data_ptr()) >= _LOW_ADDRESSES:
                return address, _pointer_to(value.dtype), value.get_device(), None, (), None
        except RuntimeError:
            pass
    return memory_of(value) or plain_number(value)


def buffers_in(value: Any) -> Iterator[tuple[Any, Memory]]:
    """The tensors and arrays that an argument is or holds."""
    if isinstance(value, tuple | list):
        for item in value:
            yield from buffers_in(item)
    elif isinstance(value, TensorDescriptor):
        yield from buffers_in(value.base)
    elif memory := memory_of(value):
        yield value, memory


def choose_device(arguments: Mapping[str, object]) -> int:
    """A GPU's number, or SIMULATOR. As PyTorch's operators do, a kernel goes to where its tensors are."""
    found = [(name, *pair) for name, value in arguments.items() for pair in buffers_in(value)]
    on_host = [(name, buffer) for name, buffer, memory in found if memory.place == HOST]
    if not any(memory.is_on_gpu for *_, memory in found):
        return _devices.SIMULATOR if on_host else _devices.default_device()
    for name, buffer in on_host:
        if not getattr(buffer, "is_pinned", bool)():
            raise ArgumentError(f"'{name}' is on the CPU and others are on a GPU; move it, or pin its memory")
    gpus = {memory.place: name for name, _, memory in found if memory.place >= 0}
    if len(gpus) > 1:
        places = " and ".join(f"'{name}' is on GPU {gpu}" for gpu, name in gpus.items())
        raise ArgumentError(f"a kernel's tensors must be on one GPU, but {places}")
    return next(iter(gpus)) if gpus else _devices.current_gpu()


def _arrays_stream(values: Sequence[object], gpu: int) -> int:
    """An array that names a stream has work queued there, or will have, so the kernel joins it."""
    found = list(buffers_in(values))
    streams = {memory.stream for _, memory in found if memory.stream is not None}
    if any(hasattr(buffer, "data_ptr") and memory.is_on_gpu for buffer, memory in found):
        streams.add(_devices.current_stream(gpu))
    if len(streams) > 1:
        named = " and ".join(map(hex, sorted(streams)))
        raise ArgumentError(f"a kernel's arguments must use one stream, not {named}")
    return streams.pop() if streams else _devices.current_stream(gpu)


_native.set_hook("arrays_stream", _arrays_stream)
_native.set_hook("describe", _describe)
