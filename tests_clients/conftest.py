"""A scratch machine, a scripted model, and the real clients pointed at both."""

import pytest
from harness.drivers import DRIVERS
from harness.machine import Machine
from harness.model import Model


@pytest.fixture
def machine(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("m"))


@pytest.fixture
def model():
    with Model() as running:
        yield running


@pytest.fixture
def bare(machine, model):
    """Gives a client by name, with nothing of Carnet's in its settings."""
    return lambda name: DRIVERS[name](machine, model)


@pytest.fixture
def set_up(machine, bare):
    """Gives a client by name, after `carnet setup`."""

    def driver(name):
        client = bare(name)
        machine.carnet("setup", name, "--yes")
        return client

    return driver


@pytest.fixture(params=DRIVERS)
def client(request, set_up):
    return set_up(request.param)
