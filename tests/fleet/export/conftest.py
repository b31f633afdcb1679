import pytest

from support.box import BUGGY
from support.machines import Machine


@pytest.fixture
def a(tmp_path):
    machine = Machine(tmp_path / "a").put({"calc.py": BUGGY, ".gitignore": ".env\n"})
    machine.commit()
    return machine


@pytest.fixture
def b(tmp_path, a):
    return Machine(tmp_path / "b", a)
