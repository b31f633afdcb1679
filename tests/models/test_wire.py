"""The loopback server must refuse what real ones refuse, or the tests that rest on it prove nothing."""

import json
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from holdfast.models.backend import PromptTooLong
from support.models import LS, PROMPT, after, ask, backend
from support.wire import FORMATS, SPECS, WireServer

MARKED = {"type": "text", "text": "more", "cache_control": {"type": "ephemeral"}}


def post(server, format, body):
    path = next(path for path in FORMATS if FORMATS[path] == format)
    try:
        with urlopen(server.url + path, json.dumps(body).encode()) as response:
            return response.status
    except HTTPError as error:
        with error:
            return error.code


@pytest.mark.parametrize(
    ("format", "spoil", "reason"),
    [
        *((format, lambda messages: messages.pop(), "without results") for format in SPECS),
        *((format, lambda messages: messages.append(messages[-1]), "no tool call") for format in SPECS),
        *((format, lambda messages: messages.extend(messages[-2:]), "unique") for format in SPECS),
        ("chat", lambda messages: messages.insert(-1, {"role": "user", "content": "hm"}), "without results"),
        ("anthropic", lambda messages: messages[1]["content"][0].update(thinking="other"), "invalid signature"),
        ("anthropic", lambda messages: messages[0].update(content="other"), "invalid signature"),
        ("anthropic", lambda messages: messages[1]["content"].pop(0), "dropped"),
        ("responses", lambda messages: messages[-3].update(encrypted_content="other"), "invalid signature"),
        ("responses", lambda messages: messages[-4].update(content="other"), "invalid signature"),
        ("responses", lambda messages: messages.pop(-3), "dropped"),
        ("anthropic", lambda messages: messages.append({"role": "user", "content": ""}), "non-whitespace"),
        ("anthropic", lambda messages: messages[-1]["content"].extend([MARKED] * 2), "maximum of 4"),
    ],
)
def test_a_spoilt_request_is_rejected(serve, format, spoil, reason):
    server = serve({"calls": [LS]}, {}, {})
    model = backend(SPECS[format])
    ask(model, after(PROMPT, ask(model)))
    body = json.loads(server.requests[-1].raw)
    assert post(server, format, body) == 200
    spoil(body.get("messages") or body["input"])
    assert post(server, format, body) == 400
    assert [reason in said for _, said in server.rejected] == [True]


def test_a_prompt_over_the_window_is_rejected(serve, spec):
    server = serve({"calls": [LS]}, window=1000)
    model = backend(spec)
    with pytest.raises(PromptTooLong):
        ask(model, after(PROMPT, ask(model), "x" * 3500))
    assert [request for request, _ in server.rejected] == server.requests[1:]
    assert not server.requests[0].extends(server.requests[1])


def test_a_crash_in_respond_fails_the_test():
    with pytest.raises(ZeroDivisionError), WireServer(lambda request: 1 / 0) as server:
        assert post(server, "chat", {"model": "m", "stream": True, "messages": []}) == 400
