from tests.forked import project  # noqa: F401
