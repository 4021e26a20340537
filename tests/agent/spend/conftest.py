from tests.support.routing import bench  # noqa: F401
