"""Flood limits, and the counts that the metrics route gives. Both live on the event loop."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from carnet.domain.errors import CarnetError

_MOST_KEYS = 10_000
_BURST_SECONDS = 10
_MOST_AT_ONCE = 64
_BOUNDS = (0.005, 0.025, 0.1, 0.25, 1.0, 5.0, float("inf"))


class TooMany(CarnetError):
    code = "too-many-requests"


class Throttle:
    """For each key: `rate` requests a second, ten seconds' worth in a burst, and 64 at once."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._paid_until: dict[str, float] = {}
        self._running: Counter[str] = Counter()

    def spend(self, key: str) -> None:
        if not self._rate:
            return
        now = time.monotonic()
        until = max(self._paid_until.pop(key, now), now)
        allowed = until - now < _BURST_SECONDS
        self._paid_until[key] = until + allowed / self._rate
        if len(self._paid_until) > _MOST_KEYS:
            del self._paid_until[next(iter(self._paid_until))]
        if not allowed:
            raise TooMany(f"Too many requests: the limit is {self._rate:g} a second. Slow down.")

    @contextmanager
    def running(self, key: str) -> Iterator[None]:
        self.spend(key)
        if self._rate and self._running[key] >= _MOST_AT_ONCE:
            raise TooMany(f"Too many requests: the limit is {_MOST_AT_ONCE} at once. Slow down.")
        self._running[key] += 1
        try:
            yield
        finally:
            self._running -= Counter([key])


class Metrics:
    """Labels name a route and a status, never a token or a scope."""

    def __init__(self) -> None:
        self._requests: Counter[tuple[str, int]] = Counter()
        self._within: Counter[tuple[str, float]] = Counter()
        self._seconds: dict[str, float] = {}

    def record(self, route: str, status: int, seconds: float) -> None:
        self._requests[route, status] += 1
        self._within.update((route, bound) for bound in _BOUNDS if seconds <= bound)
        self._seconds[route] = self._seconds.get(route, 0) + seconds

    def text(self) -> str:
        """In Prometheus's text format."""
        lines = ["# TYPE carnet_requests_total counter"]
        for (route, status), count in sorted(self._requests.items()):
            lines.append(f'carnet_requests_total{{route="{route}",status="{status}"}} {count}')
        lines.append("# TYPE carnet_request_seconds histogram")
        for route, seconds in sorted(self._seconds.items()):
            for bound in _BOUNDS:
                labels = f'route="{route}",le="{str(bound).replace("inf", "+Inf")}"'
                lines.append(
                    f"carnet_request_seconds_bucket{{{labels}}} {self._within[route, bound]}"
                )
            count = self._within[route, _BOUNDS[-1]]
            lines.append(f'carnet_request_seconds_sum{{route="{route}"}} {seconds:.6f}')
            lines.append(f'carnet_request_seconds_count{{route="{route}"}} {count}')
        return "\n".join(lines) + "\n"
