"""A judge: it takes jobs from the runner, one at a time."""

import contextlib
import functools
import gc
import importlib.metadata
import platform
import socket
import warnings

import torch

import tcc_kernel

from ..cudabench.trial import FileTrial, needs_files
from . import catalogue
from .channel import Channel, Message
from .device import Device
from .failure import Failure, our_failure
from .forker import Judge
from .mailbox import Mailbox
from .nursery import Nursery
from .source import refuse_wide_text
from .trial import Trial


def run_job(
    job: Message, runner: Channel, nursery: Nursery, device: Device, mailbox: Mailbox
) -> Failure | None:
    def wait(access: str, charged: bool = True) -> None:
        with worker.stopped():
            runner.send(**{"event": "wait", "for": access, "charged": charged})
            runner.receive()

    trial, failure = None, None
    reuses = bool(job.get("reuse"))
    worker = nursery.take_worker(reuses, is_for_own=not job["candidate"])
    runner.send(event="worker", pid=worker.pid)
    try:
        if job["candidate"]:
            refuse_wide_text(job["candidate"])
        trial = (FileTrial if needs_files(job) else Trial)(job, worker, device, mailbox, wait)
        trial.run()
    except EOFError:
        raise
    except Exception as error:
        failure = error.with_traceback(None) if isinstance(error, Failure) else our_failure(error)
    nursery.take_back(worker, reuses and (not failure or failure.kind in ("compile", "exception")))
    case = trial.case_name if trial else None
    mailbox.wipe()
    runner.send(
        event="done",
        compiled=not failure or (failure.kind != "compile" and case is not None),
        failure=failure and {"kind": failure.kind, "case": case, "message": failure.message},
        notes=trial.notes() if trial else [],
        cases=list(trial.records.values()) if trial else [],
    )
    return failure


def serve(compiler: str, facts: Message, connection: socket.socket, device_name: str) -> int:
    runner = Channel.over(connection)
    try:
        device, mailbox = Device(device_name), Mailbox()
        nursery = Nursery(compiler, device, mailbox)
        device.open()
        nursery.wait_until_ready()
    except (RuntimeError, AssertionError, OSError) as error:
        runner.send(event="unable", message=f"PyTorch cannot use the device '{device_name}': {error}")
        return 1
    runner.send(event="ready", device_model=device.model(), timed=not device.is_simulator, **facts)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            failure = run_job(runner.receive(), runner, nursery, device, mailbox)
            if failure and failure.kind == "internal":
                return 1
            if failure:  # a trial that ends well has done so itself
                device.release_memory()
    return 0


def prepare(compiler: str) -> Judge:
    """Does what all the judges and their workers would do alike. It must not touch a device."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    # torch.broadcast_shapes needs this, and it would take each worker seconds.
    importlib.import_module("torch.fx.experimental.symbolic_shapes")
    release = tcc_kernel.tcc_kernel_version if compiler == "tcc" else importlib.metadata.version("triton")
    versions = {
        "python": platform.python_version(),
        "torch": torch.__version__,
        "compiler": f"{compiler} {release}",
    }
    facts = {"versions": versions, "operators": catalogue.describe([])}
    # Or each process's collector would walk over all that was imported, and so copy its pages.
    gc.freeze()
    return functools.partial(serve, compiler, facts)
