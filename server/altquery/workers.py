"""Several server processes on the same ports. They share the bundle's tables through the page cache."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from altquery.api.exposure import bound_socket
from altquery.errors import AltqueryError, Unavailable
from altquery.observe.metrics import SHARED_FOLDER
from altquery.settings import ListenSettings

# Runs a server, and passes what it has to announce to the callback once it listens.
Run: TypeAlias = Callable[[ListenSettings, Callable[[Any], None]], None]

RESTART_SECONDS = 1.0

_log = logging.getLogger(__name__)


def run_workers(run: Run, listen: ListenSettings, announce: Callable[[Any], None]) -> None:
    """Until SIGINT or SIGTERM, which is passed on. A worker that dies is replaced."""
    workers: list[BaseProcess] = []
    stopping = signal.SIGINT

    def stop(number: int, _: object) -> None:
        nonlocal stopping
        stopping = signal.Signals(number)
        raise KeyboardInterrupt

    with ExitStack() as held:
        listen = _hold_ports(listen, held)
        os.environ[SHARED_FOLDER] = held.enter_context(TemporaryDirectory(prefix="altquery-"))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        try:
            pipes = [_start(run, listen, workers) for _ in range(listen.workers)]
            announce([_first_word(pipe) for pipe in pipes].pop())
            while True:
                wait([worker.sentinel for worker in workers])
                time.sleep(RESTART_SECONDS)
                for dead in [worker for worker in workers if not worker.is_alive()]:
                    _log.error("A worker ended with status %s. Starting another.", dead.exitcode)
                    workers.remove(dead)
                    pipes = [*pipes[-listen.workers :], _start(run, listen, workers)]
        except KeyboardInterrupt:
            pass
        finally:
            for worker in workers:
                if worker.pid and worker.is_alive():
                    os.kill(worker.pid, stopping)
            for worker in workers:
                worker.join()


def _hold_ports(listen: ListenSettings, held: ExitStack) -> ListenSettings:
    """With each port 0 made a real one."""
    ports: dict[str, Any] = {}
    for name in ("port", "http_port", "metrics_port"):
        if (port := getattr(listen, name)) is not None:
            flag = f"--{name.replace('_', '-')}"
            # Unshared first, or the workers of another server would go unnoticed.
            with bound_socket(listen.host, port, flag) as trial:
                ports[name] = trial.getsockname()[1]
            held.enter_context(bound_socket(listen.host, ports[name], flag, shared=True))
    return replace(listen, **ports)


def _start(run: Run, listen: ListenSettings, workers: list[BaseProcess]) -> Connection:
    context = multiprocessing.get_context("spawn")  # gRPC and torch do not survive a fork
    ours, theirs = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(run, listen, theirs))
    with theirs:
        worker.start()
    workers.append(worker)
    return ours


def _first_word(pipe: Connection) -> Any:
    try:
        word = pipe.recv()
    except EOFError as error:
        raise Unavailable("A worker ended before it was ready.") from error
    if isinstance(word, Exception):
        raise word
    return word


def _work(run: Run, listen: ListenSettings, pipe: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        run(listen, pipe.send)
    except KeyboardInterrupt:
        pass
    except (AltqueryError, OSError) as error:
        pipe.send(error)
        sys.exit(1)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
