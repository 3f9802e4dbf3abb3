import pytest
from hypothesis import HealthCheck, settings

from support.sandbox import AGENT, Sandbox

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def box(tmp_path):
    sandbox = Sandbox(tmp_path.resolve())
    yield sandbox
    sandbox.close()


@pytest.fixture
def person(box):
    return box.open()


@pytest.fixture
def agent(box):
    return box.open(AGENT)


@pytest.fixture
def anyio_backend():
    """Lets a test marked `anyio` be a coroutine."""
    return "asyncio"
