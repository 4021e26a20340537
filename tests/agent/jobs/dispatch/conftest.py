from tests.support.plans import studio  # noqa: F401
