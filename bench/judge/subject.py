"""Calling and timing a function on fresh inputs: the candidate in the worker, the baseline in the judge."""

import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from ..suites.call import Call
from ..suites.draw import Draw
from ..suites.entry import Case, Operator
from .device import Device, Timer, time_on_host
from .placement import Placement

LONGEST_LEAD = 0.01
LEAD_FACTOR = 1.5


class Seeds(NamedTuple):
    shapes: int
    values: int


def draw_call(operator: Operator, case: Case, device: Device, seeds: Seeds) -> Call:
    return Call(operator.overloads[case.overload].signature, case.make(Draw(device.torch, *seeds)))


class Stopwatch:
    """For one case. `watch` surrounds every call but those of a burst, whose host time it would add to."""

    def __init__(
        self,
        function: Callable[..., Any],
        first: Call,
        device: Device,
        timer: Timer,
        watch: Callable[[], AbstractContextManager[Any]],
    ) -> None:
        self._function, self._device, self._timer, self._watch = function, device, timer, watch
        self._warm = Placement(first)
        self._runs = 0
        _, host_seconds = min(
            (time_on_host(lambda: self._call(self._warm)) for _ in range(2)), key=lambda t: t[1]
        )
        self._lead = min(LEAD_FACTOR * host_seconds, LONGEST_LEAD)
        device.synchronize()

    def _call(self, placement: Placement) -> Any:
        with self._watch():
            return self._function(*placement.args, **placement.kwargs)

    def run(self, call: Call) -> tuple[Placement, Any, float]:
        self._runs += 1
        placement = Placement(call, self._runs)
        return placement, *self._timer(lambda: self._call(placement), self._lead)

    def burst(self, calls: int) -> float:
        """Calls it back to back and waits for the whole device. Gives the host's time for one call."""
        function, args, kwargs = self._function, self._warm.args, self._warm.kwargs
        times = []
        for _ in range(calls):
            start = time.perf_counter()
            function(*args, **kwargs)
            times.append(time.perf_counter() - start)
        self._device.synchronize()
        return statistics.median(times)
