from tests.support.team import crew  # noqa: F401
