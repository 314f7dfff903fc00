import pytest

from jujucore.code.servers import install_typescript
from tests.support import needs


@pytest.fixture(scope="session")
def installed_typescript(tmp_path_factory):
    needs("npm")
    install_typescript(state := tmp_path_factory.mktemp("installed"))
    return state / "typescript"


@pytest.fixture
def typescript(project, ws, installed_typescript):
    (project.state / "typescript").symlink_to(installed_typescript)
