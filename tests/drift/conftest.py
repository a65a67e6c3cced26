"""A service in this process, on each kind of database, with a model of scores."""

from contextlib import closing

import pytest

from prevalent.operations.service import Service
from prevalent.settings import Settings
from tests.drift.recorder import Recorder


@pytest.fixture(scope="module")
def settings(database, tmp_path_factory):
    return Settings(
        registry=tmp_path_factory.mktemp("history"), database=database, max_streams=3, max_points=500
    )


@pytest.fixture(scope="module")
def service(settings):
    with closing(Service(settings)) as running:
        yield running


@pytest.fixture
def model(service, name):
    return Recorder(service, name).trained()
