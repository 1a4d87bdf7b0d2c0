"""The judge's end of a worker. Nothing that comes from the other is trusted to be well formed."""

import contextlib
import os
import signal
import socket
from collections.abc import Iterator
from typing import Any, get_args

from .channel import Channel, Message
from .failure import Failure, Kind

LAST_WORDS_BYTES = 1 << 16
# Loaded kernels and the compilers' caches add up in a worker that is reused.
MOST_CANDIDATES_IN_A_WORKER = 200
SIGNAL_NAMES = {each.value: each.name for each in signal.Signals}  # most real-time signals have none


class RemoteWorker:
    def __init__(self, nursery: socket.socket) -> None:
        self._nursery = nursery
        self._connection, theirs = socket.socketpair()
        self._last_words, their_words = os.pipe2(os.O_NONBLOCK)
        socket.send_fds(nursery, [b"!"], [theirs.fileno(), their_words])
        theirs.close()
        os.close(their_words)
        self._channel = Channel.over(self._connection)
        self.pid = int(nursery.recv(32))
        self._status: int | None = None
        self._candidates = 0

    def ask(self, do: str, **request: Any) -> Message:
        try:
            self._channel.send(do=do, **request)
            reply = self._channel.receive()
        except (EOFError, OSError):
            raise Failure("died", self._obituary()) from None
        except (ValueError, TypeError):
            raise Failure("violation", "it writes to the judge's channel") from None
        if reply.get("failure") in get_args(Kind):
            raise Failure(reply["failure"], str(reply.get("message")))
        return reply

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def rest(self) -> bool:
        """Whether it can take another candidate. It stays stopped until that one's first turn."""
        self._candidates += 1
        self._signal(signal.SIGCONT)  # the last one may have had no turn
        try:
            is_fit = self._candidates < MOST_CANDIDATES_IN_A_WORKER and self.ask("unload").get("is_intact")
        except Failure:
            return False
        self._signal(signal.SIGSTOP)
        return bool(is_fit)

    def _end(self) -> int:
        if self._status is None:
            self._signal(signal.SIGKILL)
            self._status = int(self._nursery.recv(32))
        return self._status

    def _obituary(self) -> str:
        status, words = self._end(), b""
        with contextlib.suppress(BlockingIOError):
            words = os.read(self._last_words, LAST_WORDS_BYTES)
        ending = SIGNAL_NAMES.get(-status, f"signal {-status}")
        how = f"was ended by {ending}" if status < 0 else f"exited with status {status}"
        return f"the process {how}\n{words.decode(errors='replace')}".rstrip()

    def close(self) -> None:
        self._end()
        self._connection.close()
        os.close(self._last_words)
