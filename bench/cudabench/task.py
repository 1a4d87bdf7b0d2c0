"""A task, as a record of the data set gives it."""

import math
import re
from typing import Any, NamedTuple

import numpy

from .records import BadInput

SIZE_CLASSES = 5
DTYPES = re.compile(r"float(16|32|64)|u?int(8|16|32|64)|bool")
FILE_STEM = re.compile(r"\w[\w.-]*")
SHAPE = re.compile(r"\s*[(\[]\s*((\d+\s*,\s*)*\d*)\s*[)\]]\s*")


class Array(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]

    @property
    def file(self) -> str:
        return f"{self.name}.bin"

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.elements * numpy.dtype(self.dtype).itemsize

    def fitted(self, file_bytes: int) -> "Array":
        """Some records declare a shape that their file does not have. The array is then flat."""
        if file_bytes in (0, self.bytes):
            return self
        return self._replace(shape=(file_bytes // numpy.dtype(self.dtype).itemsize,))


def text_of(record: dict[str, Any], key: str) -> str:
    if not isinstance(value := record.get(key), str):
        raise BadInput(f'"{key}" is missing, or is not text')
    return value


def id_of(record: dict[str, Any]) -> int:
    """A table that went through a spreadsheet or pandas may spell it "7" or 7.0."""
    if not (found := re.fullmatch(r"(\d{1,9})(\.0*)?", str(record.get("id")).strip())):
        raise BadInput('"id" is missing, or is not a whole number')
    return int(found[1])


def parse_array(record: Any) -> Array:
    if not isinstance(record, dict):
        raise BadInput('an input or an output is an object with "name", "dtype" and "shape"')
    name, dtype, shape = text_of(record, "name"), text_of(record, "dtype"), str(record.get("shape"))
    if not FILE_STEM.fullmatch(name):
        raise BadInput(f"{name!r} cannot name a file")
    if not DTYPES.fullmatch(dtype):
        raise BadInput(f"{name} has the unknown dtype {dtype!r}")
    if not SHAPE.fullmatch(shape):
        raise BadInput(f"{name} has the shape {shape!r}; write it as (4, 8)")
    return Array(name, dtype, tuple(map(int, re.findall(r"\d+", shape))))


def parse_arrays(record: dict[str, Any], key: str) -> list[Array]:
    if not isinstance(arrays := record.get(key), list) or not arrays:
        raise BadInput(f'"{key}" is missing, or is not a list of arrays')
    return [parse_array(each) for each in arrays]


def undeclared_outputs(like: Array, generator: str, checker: str) -> list[Array]:
    """For a record that lists none: the files that only its checker names."""
    stems = dict.fromkeys(re.findall(rf"data/({FILE_STEM.pattern})\.bin", checker))
    if not (outputs := [like._replace(name=each) for each in stems if f"{each}.bin" not in generator]):
        raise BadInput('"outputs" is empty, and its compare.py names none')
    return outputs


class Task(NamedTuple):
    id: int
    problem: str
    inputs: list[Array]
    outputs: list[Array]
    generator: str
    checker: str

    @staticmethod
    def parse(record: dict[str, Any]) -> "Task":
        number, inputs = id_of(record), parse_arrays(record, "inputs")
        scripts = text_of(record, "gen.py"), text_of(record, "compare.py")
        is_silent = record.get("outputs") == []
        outputs = undeclared_outputs(inputs[0], *scripts) if is_silent else parse_arrays(record, "outputs")
        task = Task(number, text_of(record, "task_name").strip(), inputs, outputs, *scripts)
        if len({each.name for each in task.arrays}) < len(task.arrays):
            raise BadInput("two of its inputs and outputs have one name")
        return task

    def record(self) -> dict[str, Any]:
        """What `parse` needs, in one spelling."""
        return {
            "id": self.id,
            "task_name": self.problem,
            "inputs": [each._asdict() for each in self.inputs],
            "outputs": [each._asdict() for each in self.outputs],
            "gen.py": self.generator,
            "compare.py": self.checker,
        }

    @property
    def arrays(self) -> list[Array]:
        return self.inputs + self.outputs

    @property
    def bytes(self) -> int:
        return sum(each.bytes for each in self.arrays)

    @property
    def name(self) -> str:
        return f"cudabench::{self.id}_{re.sub(r'[^A-Za-z0-9_-]+', '_', self.problem)[:80]}"

    @property
    def size_class(self) -> int:
        """The data set has each problem at five consecutive ids, most from the smallest up."""
        return self.id % SIZE_CLASSES + 1

    @property
    def signature(self) -> str:
        """Of a Triton candidate's function."""
        inputs = [f"Tensor {each.name}" for each in self.inputs]
        return ", ".join(inputs + [f"Tensor! {each.name}" for each in self.outputs])
