from tests.plyzero.training.quick import quick  # noqa: F401
