from pathlib import Path

import pytest

from holdfast import UsageError
from holdfast.evals.suite import read_suite, select

SUITE = """\
cases:
  - id: one
    repo: project
    prompt: Répare l'addition.
    assertions:
      read_before_edit_ratio: ">= 0.90"
      tests_pass: true
      changed_files_max: 3
      backward_compatible: true
gate:
  fail_on: [tests_pass, read_before_edit_ratio]
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "suite.yaml").write_bytes(text.encode())
        return read_suite(tmp_path / "suite.yaml")

    return read


def expected(case):
    return {assertion.name: assertion.expected for assertion in case.assertions}


def test_the_plain_form(read, tmp_path):
    suite = read(SUITE)
    (case,) = suite.cases
    assert (case.id, case.repo, case.prompt) == ("one", tmp_path / "project", "Répare l'addition.")
    assert list(expected(case).values()) == [">= 0.9", "true", "<= 3", "true"]
    assert suite.fail_on == {"tests_pass", "read_before_edit"}
    assert read("\ufeff" + SUITE.replace("\n", "\r\n\r\n")) == suite
    assert read("x-shared: &shared [a]\n" + SUITE.replace("repo:", "repository:")) == suite


def test_defaults_lists_anchors_and_words_that_yaml_would_take_for_values(read, tmp_path):
    suite = read("""
        model: {use: "scripted:a.jsonl", thinking: off}
        defaults: {repo: "https://example.com/a.git", ref: 0123, checks: make test, assertions: {steps: < 9}}
        cases:
          - &first
            id: 007
            prompt: no
            assertions: [tests_pass, {steps: <= 5}, {command: [a, b]}, {lint: {command: true, timeout: 5}}]
          - {<<: *first, id: other, repo: ., assertions: {tool_mix.read: "> .2"}}
    """)
    first, other = suite.cases
    assert (first.id, first.prompt, first.ref, first.checks[0].run) == ("007", "no", "0123", "make test")
    assert expected(first) == {"steps": "<= 5", "tests_pass": "true", "command": "a; b", "lint": "true"}
    assert (other.repo, other.ref, expected(other)) == (tmp_path, None, {"steps": "< 9", "tool_mix.read": "> 0.2"})
    assert suite.settings["model"] == {"use": f"scripted:{tmp_path}/a.jsonl", "thinking": "off"}
    assert suite.fail_on == {"steps", "tests_pass", "command", "lint", "tool_mix.read"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("assertions:", "asertions:", "unknown key `cases[1].asertions`; did you mean `assertions`?"),
        ("repo:", "rep:", "unknown key `cases[1].rep`; did you mean `repo`?"),
        ("tests_pass:", "test_pass:", "`cases[1].assertions.test_pass`; did you mean `tests_pass`?"),
        ("fail_on", "failon", "unknown key `gate.failon`; did you mean `fail_on`?"),
        ("[tests_pass", "[tests_passed", "`gate.fail_on[1]` names `tests_passed`, which no case asserts; did you"),
        ("[tests_pass, read_before_edit_ratio]", "[]", "`fail_on` is empty"),
        ("gate:", "1: 2\ngate:", "unknown key `1`"),
        ("gate:", "model: {thinkng: low}\ngate:", "unknown key `model.thinkng`; did you mean `thinking`?"),
        ("gate:", "budget: {steps: 0}\ngate:", "`budget`: `steps` must be above 0"),
        ("gate:", "sandbox: {enabled: false}\ngate:", "unknown key `sandbox`"),
        ("gate:", "repeats: 0\ngate:", "`repeats` must be at least 1"),
        ("gate:", "version: 2\nnew: 1\ngate:", "format version 2"),
        ("gate:", "  - {id: one, repo: a, prompt: b, assertions: [verified]}\ngate:", "`cases[2].id` repeats 'one'"),
        ("gate:", "  - {id: two, repo: a, prompt: b}\ngate:", "`cases[2].assertions` is missing"),
        ("changed_files_max: 3", "tests_pass: true", "line 8: the key `tests_pass` is repeated"),
        ("changed_files_max: 3", "read_before_edit: '> 0'", "repeats `read_before_edit_ratio`"),
        ("changed_files_max: 3", "changed_files_max: few", "`cases[1].assertions.changed_files_max` must be a whole"),
        ("changed_files_max: 3", "command: ''", "`cases[1].assertions.command`: the command is empty"),
        ("changed_files_max: 3", "lint: {comand: x}", "`cases[1].assertions.lint.comand`; did you mean `command`?"),
        ("tests_pass: true", "tests_pass: false", "`cases[1].assertions.tests_pass` must be true"),
        ('">= 0.90"', ">= 0.90", "line 6: a comparison needs quotes"),
        ('">= 0.90"', "0.9", "`cases[1].assertions.read_before_edit_ratio` must be a comparison"),
        ('">= 0.90"', '">= 90"', "is a share"),
        ("    repo: project\n", "", "`cases[1].repo` is missing"),
        ("Répare l'addition.", "' '", "`cases[1]`: `prompt` is empty"),
        ("    repo", "\trepo", "line 3"),
        ("project", "!!python/object/apply:os.getcwd []", "line 3"),
        (SUITE, "cases: []", "`cases` is empty"),
        (SUITE, "", "is no suite"),
    ],
)
def test_a_malformed_suite_names_its_file_and_key(read, old, new, message):
    with pytest.raises(UsageError, match=r"suite\.yaml") as raised:
        read(SUITE.replace(old, new))
    assert message in str(raised.value)


def test_a_selection_that_could_not_fail_is_refused(read):
    suite = read(SUITE.replace("gate:", "  - {id: two, repo: a, prompt: b, assertions: [verified]}\ngate:"))
    assert [case.id for case in select(suite, ["o*"]).cases] == ["one"]
    with pytest.raises(UsageError, match="matches 'three'"):
        select(suite, ["one", "three"])
    with pytest.raises(UsageError, match="nothing could fail"):
        select(suite, ["two"])


def test_the_example_is_a_valid_suite():
    suite = read_suite(Path(__file__).parents[2] / "examples/eval/suite.yaml")
    assert all(case.repo.is_dir() for case in suite.cases)


def test_a_second_command_is_not_advised_away(read):
    with pytest.raises(UsageError, match=r"write them as one list, `command: \[A, B\]`"):
        read("cases: [{id: a, repo: a, prompt: a, assertions: [{command: x}, {command: y}]}]")
