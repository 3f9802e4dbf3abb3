"""`carnet serve` beside commonplace's server on loopback, with many clients at once."""

import json
import socket
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from carnet.core.catalog import Catalog
from carnet.search.encoder import load_encoder
from carnet.stores.backend import FolderBackend
from speed import peers, stores
from speed.over_stdio import queries
from speed.timing import cpu_seconds, load, memory_mb, p95
from speed.wire import Client, HttpClient, started, wait_for_port

CLIENTS = (8, 32)
ROUNDS, REQUESTS = 2, 64  # For each server, tool and number of clients.


@dataclass(frozen=True, slots=True)
class Listening:
    server: peers.Server
    pid: int
    port: int
    headers: dict[str, str]


@dataclass(frozen=True, slots=True)
class Burst:
    seconds: float
    cpu_seconds: float
    waits: list[float]


def measure(size: int) -> dict:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=stores.CACHE)))
        sides = [_carnet(size, scratch / "carnet", stack), _peer(size, scratch / "peer", stack)]
        asked = queries(REQUESTS)
        for side in sides:
            _burst(side, side.server.search, asked[:8], clients=1)
        result: dict[str, Any] = {"search": {}, "save": {}}
        unsaved = stores.new_notes(size)
        for verb, figures in result.items():
            for clients in CLIENTS:
                bursts: dict[str, list[Burst]] = {side.server.name: [] for side in sides}
                for _ in range(ROUNDS):
                    given = asked if verb == "search" else [*islice(unsaved, REQUESTS)]
                    for side in sides:
                        call = getattr(side.server, verb)
                        bursts[side.server.name].append(_burst(side, call, given, clients=clients))
                figures[str(clients)] = {name: _summary(each) for name, each in bursts.items()}
        return result | {"size": {side.server.name: memory_mb(side.pid) for side in sides}}


def _burst(
    side: Listening, call: Callable[[Client, Any], None], inputs: Sequence[Any], *, clients: int
) -> Burst:
    """Each client sends its next request as soon as it has an answer."""

    def work(client: Client, share: Sequence[Any]) -> list[float]:
        waits = []
        for each in share:
            sent = time.perf_counter()
            call(client, each)
            waits.append(1000 * (time.perf_counter() - sent))
        return waits

    shares = [inputs[number::clients] for number in range(clients)]
    with ExitStack() as stack, ThreadPoolExecutor(clients) as pool:
        opened = [stack.enter_context(closing(HttpClient(side.port, side.headers))) for _ in shares]
        used, began = cpu_seconds(side.pid), time.perf_counter()
        waits = [wait for some in pool.map(work, opened, shares) for wait in some]
        return Burst(time.perf_counter() - began, cpu_seconds(side.pid) - used, waits)


def _summary(bursts: list[Burst]) -> dict[str, float]:
    waits = [wait for burst in bursts for wait in burst.waits]
    return {
        "per_second": round(len(waits) / sum(burst.seconds for burst in bursts), 1),
        "ms": round(statistics.median(waits), 1),
        "p95_ms": p95(waits),
        "cpu_ms": round(1000 * sum(burst.cpu_seconds for burst in bursts) / len(waits), 1),
        "load": load(),
    }


def _carnet(size: int, root: Path, stack: ExitStack) -> Listening:
    project, data = stores.Project(root), root / "data"
    _fill(data, size)
    token = json.loads(project.command("token", "create", "bench", "--data", data).output)["token"]
    # Commonplace has no review, and Carnet lets only 200 proposals wait.
    server, port = peers.Carnet(project, review="none"), _free_port()
    server.env["CARNET_ACTOR"] = "person"
    server.command = [stores.CARNET, "serve", "--data", data, "--rate", 0, "--port", port]
    named = {"Carnet-Project": peers.SCOPE.removeprefix("project:")}
    return _listening(server, port, {"Authorization": f"Bearer {token}", **named}, stack)


def _peer(size: int, home: Path, stack: ExitStack) -> Listening:
    server, port = peers.Commonplace(size, home), _free_port()
    server.command += ["--http", "--host", "127.0.0.1", "--port", port]
    return _listening(server, port, {}, stack)


def _listening(server: peers.Server, port: int, headers: dict, stack: ExitStack) -> Listening:
    process = stack.enter_context(started(server.command, server.cwd, server.env, speaks=False))
    wait_for_port(process, port)
    return Listening(server, process.pid, port, headers)


def _fill(data: Path, size: int) -> None:
    store = FolderBackend(data).open(peers.SCOPE)
    stores.write_notes(store, size)
    with closing(Catalog(store)) as catalog, stores.borrowed_vectors():
        catalog.refresh(frozenset())
        catalog.index().embed(load_encoder(stores.model().parent, "default"), size)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
