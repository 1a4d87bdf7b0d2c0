"""`--executor ray`: speaks for a Ray cluster as `bench serve` does, with a Verifier for each of its GPUs.

A job is at one station at a time, and goes back into the queue only if that station is lost. So it gets one
result. Stations that join later take jobs too.
"""

import asyncio
import itertools
import json
import os
import sys
import threading
from collections import Counter
from typing import IO, Any, NamedTuple

from tcc_kernel import tcc_kernel_version

from .verifier import Message, Verifier, VerifierError

MOST_LOSSES = 3  # of one job's stations, or of the stations at one place
SURVEY_SECONDS = 2
SILENT_SURVEYS = 30  # before a wait for the first station is mentioned
EMPTY_SURVEYS = 60  # before a cluster that has lost all its stations is given up


class Place(NamedTuple):
    node: str
    host: str
    number: int
    neighbours: int  # how many places share the node's cores, this one included
    gpus: int


class Station:
    """The actor."""

    async def start(self, options: Message, number: int, neighbours: int) -> Message:
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[number::neighbours] or cores)
        try:
            self._verifier = Verifier(**options)
        except VerifierError as error:
            return {"error": str(error).removeprefix("error: ")}
        return self._verifier.description

    async def judge(self, job: Message) -> Message:
        operator, source, seed = job["operator"], job.get("source"), job["seed"]
        try:
            if source is None:
                future = self._verifier.submit_own(operator, seed=seed)
            else:
                future = self._verifier.submit(operator, source, seed=seed, task=job.get("task"))
            return (await asyncio.wrap_future(future)).details
        except VerifierError as error:
            if not self._verifier.is_running:
                raise
            return {"operator": operator, "error": str(error)}


def find_places(nodes: list[Message], device: str) -> list[Place]:
    """A GPU each, or where none is wanted, a node each."""
    nodes = [each for each in nodes if each["Alive"]]
    has_gpus = any(each["Resources"].get("GPU") for each in nodes)
    gpus = int(device.partition(":")[0] in ("cuda", "hip") or (device == "auto" and has_gpus))
    places = []
    for node in nodes:
        resources = node["Resources"]
        count = int(resources.get("GPU", 0)) if gpus else int("CPU" in resources)
        places += [Place(node["NodeID"], node["NodeManagerAddress"], i, count, gpus) for i in range(count)]
    return places


class Driver:
    def __init__(self, ray: Any, options: Message, replies: IO[str]) -> None:
        self._ray, self._options, self._replies = ray, options, replies
        self._queue: asyncio.Queue[Message] = asyncio.Queue()
        self._stations: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._place_losses: Counter[tuple[str, int]] = Counter()
        self._was_ready = False

    def _send(self, **message: Any) -> None:
        print(json.dumps(message), file=self._replies, flush=True)

    def _take_back(self, job: Message) -> None:
        job["losses"] = job.get("losses", 0) + 1
        if job["losses"] < MOST_LOSSES:
            self._queue.put_nowait(job)
        else:
            self._send(
                id=job.get("id"), operator=job["operator"], error=f"its node was lost {MOST_LOSSES} times"
            )

    async def _feed(self, station: Any) -> None:
        while True:
            job = await self._queue.get()
            try:
                result = await station.judge.remote(job)
            except (self._ray.exceptions.RayError, asyncio.CancelledError):
                self._take_back(job)
                raise
            self._send(**result | {"id": job.get("id")})

    async def _work(self, station: Any, place: Place) -> str:
        """Gives the reason why the station cannot work at all."""
        greeting = await station.start.remote(self._options, place.number, place.neighbours)
        if "error" in greeting:
            return str(greeting["error"])
        if greeting["tool"] != tcc_kernel_version:
            return f"it has tcc-kernel {greeting['tool']}, and this is {tcc_kernel_version}"
        if not self._was_ready:
            self._was_ready = True
            self._send(**greeting)
        feeders = [asyncio.create_task(self._feed(station)) for _ in range(greeting["jobs"])]
        try:
            await asyncio.gather(*feeders)
        finally:
            for feeder in feeders:
                feeder.cancel()
        raise AssertionError("feeders never finish")

    async def _keep_station(self, place: Place, key: tuple[str, int]) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        strategy = NodeAffinitySchedulingStrategy(place.node, soft=False)
        resources = {"num_cpus": 0, "num_gpus": place.gpus, "scheduling_strategy": strategy}
        station = self._ray.remote(Station).options(**resources).remote()
        try:
            reason = await self._work(station, place)
            self._place_losses[key] = MOST_LOSSES
            self._send(event="warning", message=f"node {place.host} cannot judge: {reason}")
        except self._ray.exceptions.RayError as error:
            self._place_losses[key] += 1
            self._send(event="warning", message=f"lost node {place.host}; its jobs go to others: {error}")
        finally:
            self._ray.kill(station)

    def _survey(self) -> None:
        for key, task in list(self._stations.items()):
            if task.done():
                self._stations.pop(key).result()
        for place in find_places(self._ray.nodes(), self._options["device"]):
            key = place.node, place.number
            if key not in self._stations and self._place_losses[key] < MOST_LOSSES:
                self._stations[key] = asyncio.create_task(self._keep_station(place, key))

    def _read_jobs(self, loop: asyncio.AbstractEventLoop) -> None:
        for line in sys.stdin.buffer:
            loop.call_soon_threadsafe(self._queue.put_nowait, json.loads(line))

    async def drive(self) -> None:
        threading.Thread(target=self._read_jobs, args=[asyncio.get_running_loop()], daemon=True).start()
        empty_surveys = 0
        for survey in itertools.count():
            self._survey()
            empty_surveys = 0 if self._stations else empty_surveys + 1
            if empty_surveys > (EMPTY_SURVEYS if self._was_ready else 0):
                break
            if survey == SILENT_SURVEYS and not self._was_ready:
                self._send(event="warning", message="no node is ready yet; others may be holding the GPUs")
            await asyncio.sleep(SURVEY_SECONDS)
        self._send(event="unable", message=f"no node of the cluster can judge on '{self._options['device']}'")


def main() -> None:
    """The runner ends this process, and Ray then ends the actors."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        import ray

        ray.init(address=os.environ.get("RAY_ADDRESS") or "auto", log_to_driver=False)
    except ImportError:
        problem = f"{sys.executable} has no package 'ray'; install 'tcc-kernel[ray]'"
    except (ConnectionError, ValueError, RuntimeError) as error:
        problem = f"cannot reach a Ray cluster; start one, or set RAY_ADDRESS: {error}"
    else:
        asyncio.run(Driver(ray, json.loads(sys.argv[1]), replies).drive())
        return
    print(json.dumps({"event": "unable", "message": problem}), file=replies, flush=True)


if __name__ == "__main__":
    main()
