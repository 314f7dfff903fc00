import pytest

from tests import forked
from tests.web import Site

project = forked.project


@pytest.fixture
def site(project):
    return Site.in_thread(project)
