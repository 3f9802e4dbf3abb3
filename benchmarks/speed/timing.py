"""Timing calls and whole processes, with the sides of a comparison taking turns."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class WrongAnswer(Exception):
    """A failure is often quick, so it must never count as a time."""


def require(condition: object, problem: object) -> None:
    if not condition:
        raise WrongAnswer(str(problem)[:2000])


@dataclass(frozen=True, slots=True)
class Sample:
    seconds: float
    cpu_seconds: float


@dataclass(frozen=True, slots=True)
class Finished(Sample):
    output: str
    peak_mb: int


def run(command: Sequence[object], cwd: Path, env: Mapping[str, str], given: str = "") -> Finished:
    """A whole process, which must succeed."""
    with tempfile.TemporaryFile() as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        started = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), cwd=cwd, env=env, **pipes) as process:
            process.stdin.write(given.encode())
            process.stdin.close()
            output = process.stdout.read().decode()
            _, status, used = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        errors.seek(0)
        require(status == 0, f"{command[0]} failed: {errors.read()[-1500:].decode()} {output}")
    return Finished(seconds, used.ru_utime + used.ru_stime, output, round(used.ru_maxrss / 1024))


def cpu_seconds(pid: int) -> float:
    """What all threads of a running process have used, from the kernel's clock for it."""
    return time.clock_gettime(~pid << 3 | 2)


def memory_mb(pid: int) -> dict[str, int]:
    lines = Path(f"/proc/{pid}/status").read_text(encoding="utf-8").splitlines()
    status = dict(line.split(":", 1) for line in lines)
    names = {"rss_mb": "VmRSS", "peak_mb": "VmHWM"}
    return {name: round(int(status[key].split()[0]) / 1024) for name, key in names.items()}


def in_turns(
    sides: Mapping[str, Callable[[Any], Sample]], inputs: Iterable[Any], *, warm_up: int = 1
) -> dict[str, dict[str, float]]:
    """Give each input to every side, so that other load on the machine falls on all alike."""
    samples: dict[str, list[Sample]] = {name: [] for name in sides}
    order = list(sides)
    for each in inputs:
        for name in order:
            samples[name].append(sides[name](each))
        order.append(order.pop(0))
    return {name: summary(taken[warm_up:]) for name, taken in samples.items()}


def summary(samples: Sequence[Sample]) -> dict[str, float]:
    times = [1000 * each.seconds for each in samples]
    return {
        "ms": round(statistics.median(times), 1),
        "p95_ms": p95(times),
        "cpu_ms": round(1000 * statistics.median(each.cpu_seconds for each in samples), 1),
        "samples": len(samples),
        "load": load(),
    }


def p95(values: Sequence[float]) -> float:
    return round(sorted(values)[len(values) * 95 // 100], 1)


def load() -> float:
    return round(os.getloadavg()[0], 1)
