"""The data set's tasks as the runner's operators, each with its samples."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .problems import domain_of
from .records import BadInput, read_records
from .task import Task, id_of

Entry = dict[str, Any]

LEVELS = (1, 2, 3)
FUNCTION = "solve"
CASES = ("published inputs", "fresh inputs")
CODE_KEY = re.compile(r"code([1-9]\d{0,2})?")


@contextlib.contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None


def describe_task(task: Task, record: dict[str, Any], place: str) -> Entry:
    summary = str(record.get("task_description") or task.problem)
    reference = record.get("bench.cu")
    return {
        "name": task.name,
        "suite": "cudabench",
        "family": domain_of(task),
        "summary": " ".join(f"{each.dtype}{list(each.shape)}".replace(" ", "") for each in task.inputs),
        "signatures": {FUNCTION: task.signature},
        "is_view": False,
        "baseline": None,
        "baseline_is_library": False,
        "cases": {"small": len(CASES), "medium": 0, "large": 0},
        "case_names": {"small": CASES, "medium": [], "large": []},
        "size_class": task.size_class,
        "bytes": task.bytes,
        "descriptions": [str(record.get(f"level{level}_prompt") or summary) for level in LEVELS],
        "arrays": [
            f"{role} {each.name}: {each.dtype}, shape {each.shape}"
            for role, arrays in (("input", task.inputs), ("output", task.outputs))
            for each in arrays
        ],
        "task": task.record(),
        "samples": [{"place": f"{place} bench.cu", "source": reference}]
        if isinstance(reference, str)
        else [],
    }


def read_tasks(path: str) -> dict[int, Entry]:
    entries: dict[int, Entry] = {}
    for place, record in read_records(path):
        with blaming(place):
            task = Task.parse(record)
            if task.id in entries:
                raise BadInput(f"an earlier task has the id {task.id} too")
            entries[task.id] = describe_task(task, record, place)
    if not entries:
        raise BadInput(f"{path} has no tasks")
    return dict(sorted(entries.items()))


def samples_in(record: dict[str, Any], place: str) -> list[Entry]:
    """One that is null or missing had no code, and is a sample that failed."""
    keys = {int(found[1] or 1): key for key in sorted(record) if (found := CODE_KEY.fullmatch(key))}
    if not keys:
        raise BadInput('it has no "code1"')
    samples = []
    for key in (keys.get(number, f"code{number}") for number in range(1, max(keys) + 1)):
        if not isinstance(record.get(key), str | None):
            raise BadInput(f'"{key}" is neither text nor null')
        samples.append({"place": f"{place} {key}", "source": record.get(key) or ""})
    return samples


def prompt_level(record: dict[str, Any], entry: Entry) -> int | None:
    """Of the most detailed description that the prompt quotes, since a short one may be part of it."""
    descriptions = entry["descriptions"]
    for level, each in zip(LEVELS, descriptions, strict=True):
        if each.strip() in str(record.get("prompt")):
            return level if descriptions.count(each) == 1 else None
    return None


def add_samples(entries: dict[int, Entry], path: str) -> None:
    found: dict[int, list[Entry]] = {}
    levels: set[int] = set()
    for place, record in read_records(path):
        with blaming(place):
            number = id_of(record)
            if number in found:
                raise BadInput(f"task {number} has an earlier record too; give each level a file of its own")
            found[number] = samples_in(record, place)
            if entry := entries.get(number):
                named, problem = record.get("task_name"), entry["task"]["task_name"]
                if named and str(named).strip() != problem:
                    raise BadInput(f"it is for {named}, but the data set's task {number} is {problem}")
                levels.update(filter(None, [prompt_level(record, entry)]))
                if len(levels) > 1:
                    raise BadInput("its prompt is of another level; give each level a file of its own")
    if not found.keys() & entries.keys():
        raise BadInput(f"{path} has no samples of the data set's tasks")
    levels = levels or set(map(int, re.findall(r"level([123])", Path(path).name)[:1]))
    for number, entry in entries.items():
        entry.update(samples=found.get(number, []), level=min(levels, default=None))


def describe(dataset: str, samples: str | None = None) -> list[Entry]:
    """With no file of samples, a task's one sample is its reference program."""
    entries = read_tasks(dataset)
    if samples:
        add_samples(entries, samples)
    return list(entries.values())
