import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def tmp_path():
    """Not in /tmp, which a sandbox hides whole: that must not be what makes a test pass."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()
