import pytest

from tests.web import Site


@pytest.fixture
def site(project):
    return Site.in_thread(project)
