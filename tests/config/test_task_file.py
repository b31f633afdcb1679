import pytest

from holdfast.base.errors import UsageError
from holdfast.config.task_file import TaskFile, read_task_file

TASK = """\
# Move to cents

Prices in the café are floats.

## Non-goals
- Currencies

## Checks
- `make test`

## Plan
- [x] Agree on it
- [ ] Change the schema (check: `make migrate`)
* [ ] Update the callers
"""


@pytest.mark.parametrize("saved", [TASK, "\ufeff" + TASK.replace("\n", "\r\n"), f"\n\n{TASK}\n\n"])
def test_a_task_file_gives_goal_non_goals_checks_and_steps(tmp_path, saved):
    (tmp_path / "task.md").write_bytes(saved.encode())
    assert read_task_file(tmp_path / "task.md") == TaskFile(
        "# Move to cents\n\nPrices in the café are floats.\n\n## Plan\n- [x] Agree on it",
        ("Currencies",),
        ("make test",),
        (("Change the schema", "make migrate"), ("Update the callers", None)),
    )


def test_what_stands_in_a_fence_is_part_of_the_goal(tmp_path):
    text = "Render this:\n```\n# Checks\n- [ ] milk\n```"
    (tmp_path / "task.md").write_text(text)
    assert read_task_file(tmp_path / "task.md") == TaskFile(text, (), (), ())


def test_an_empty_file_is_named(tmp_path):
    (tmp_path / "task.md").write_text("\n")
    with pytest.raises(UsageError, match=r"task\.md holds neither"):
        read_task_file(tmp_path / "task.md")
