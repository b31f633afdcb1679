import contextlib
import socket

import pytest

from support.wire import SPECS, WireServer, play


@pytest.fixture
def serve(monkeypatch):
    """Starts a server that gives these answers in turn, and points the environment at it."""
    with contextlib.ExitStack() as stack:

        def start(*lines, only="", **options):
            server = stack.enter_context(WireServer(play(*lines), **options))
            for name, value in server.env.items():
                if name.startswith(only):
                    monkeypatch.setenv(name, value)
            return server

        yield start


@pytest.fixture(params=SPECS.values(), ids=SPECS)
def spec(request):
    return request.param


@pytest.fixture
def dead_url():
    """An address that this test holds, where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
