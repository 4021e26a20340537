import pytest

from agent.tool import tools_of
from tests.agent.probes import Probes
from tests.support.core import Core


@pytest.fixture
def probes():
    return Probes()


@pytest.fixture
def core(home, database, probes):
    core = Core(home, database)
    core.config.update({"super_agent.judge.continue_unfinished": False})
    core.catalog |= tools_of(probes)
    return core
