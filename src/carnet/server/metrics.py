"""The counts that the metrics route gives. They live on the event loop."""

from collections import Counter

_BOUNDS = (0.005, 0.025, 0.1, 0.25, 1.0, 5.0, float("inf"))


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
