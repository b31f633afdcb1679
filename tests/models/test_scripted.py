import subprocess
import sys
from dataclasses import replace

import pytest

from holdfast.base.errors import UsageError
from holdfast.config.settings import ModelSettings
from holdfast.context.prompt import Prompt, User
from holdfast.models.backend import ModelLost
from holdfast.models.scripted import Scripted
from support.models import ask

SCRIPT = (
    '{"text": "café\u2028", "calls": [{"name": "a", "args": {"x": 1}}, {"name": "b", "args": "{oops"}]}\n'
    '{"calls": [{"name": "c"}, {"name": "d", "args": [null]}]}\n'
)


@pytest.fixture
def scripted(tmp_path):
    def load(text, so_far=None, **settings):
        (tmp_path / "script.jsonl").write_bytes(text.encode() if isinstance(text, str) else text)
        return Scripted(str(tmp_path / "script.jsonl"), ModelSettings(**settings), so_far or {})

    return load


def test_lines_play_in_order_and_then_run_out(scripted):
    model = scripted(SCRIPT)
    calls = ask(model).calls + ask(model).calls
    assert [call.name + call.args for call in calls] == ['a{"x": 1}', "b{oops", "c{}", "d[null]"]
    assert len({call.id for call in calls}) == 4
    with pytest.raises(ModelLost, match="no reply left"):
        ask(model)


def test_a_file_from_another_editor_plays_the_same(scripted):
    assert ask(scripted("\ufeff" + SCRIPT.replace("\n", "\r\n \r\n"))) == ask(scripted(SCRIPT))


def test_a_resume_goes_on_only_in_the_same_script(scripted):
    model = scripted(SCRIPT)
    first, second = ask(model), ask(model)
    assert ask(scripted(SCRIPT, {first.served_by: 1})) == second
    other = ask(scripted(SCRIPT + "{}", {first.served_by: 1}))
    assert other.text == first.text
    assert other.calls[0].id != first.calls[0].id


def test_text_streams_and_usage_is_estimated(scripted):
    pieces = []
    reply = scripted('{"text": "12345678"}').reply(Prompt("s" * 100, (), (User("é" * 150),)), pieces.append)
    assert (pieces, reply.cost) == (["12345678"], 0)
    assert reply.usage == replace(reply.usage, input=100, output=2)


def test_settings_apply(scripted):
    model = scripted(SCRIPT, window=8000, protocol="text")
    assert (model.max_input, model.calls_tools) == (6000, False)


@pytest.mark.parametrize(
    "line", ["{", "[]", '{"txt": ""}', '{"text": 1}', '{"calls": {"name": "a"}}', '{"calls": [{"args": {}}]}']
)
def test_a_bad_line_is_named(scripted, line):
    with pytest.raises(UsageError, match=r"script\.jsonl, line 3"):
        scripted(f"{{}}\n\n{line}\n")


def test_a_file_that_is_not_text_is_named(scripted):
    with pytest.raises(UsageError, match=r"script\.jsonl.*UTF-8"):
        scripted(b"\xff\xfe{")


def test_only_the_standard_library_is_imported(tmp_path):
    (tmp_path / "s").write_text("{}")
    program = (
        "import sys; before = set(sys.modules)\n"
        "from holdfast.models.select import ModelSettings, open_models\n"
        "open_models(ModelSettings(use=('scripted:s',)), {})\n"
        "print({name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "{'holdfast'}\n"
