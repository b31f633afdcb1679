"""A scripted model behind the wire formats that Claude Code, Codex and Gemini CLI speak.

The client runs in a network namespace of its own, which has only loopback. The listening socket is made in there and
handed back, so the server stays in the test's process.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import uuid
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler

from support.wire_requests import Item
from support.wire_streams import WRITERS, Answer, encode

PORT = 18080
URL = f"http://127.0.0.1:{PORT}"
UNSHARE = ["unshare", "-n"] if os.geteuid() == 0 else ["unshare", "-rn"]
_INSIDE = f"""
import fcntl, os, socket, struct, sys
with socket.socket(fileno=int(sys.argv[1])) as back, socket.socket() as listener:
    fcntl.ioctl(listener, 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # SIOCSIFFLAGS: up
    listener.bind(("127.0.0.1", {PORT}))
    listener.listen()
    socket.send_fds(back, [b"."], [listener.fileno()])
os.execvp(sys.argv[2], sys.argv[2:])
"""
_SUMMARY_ASKS = ("detailed summary of", "CONTEXT CHECKPOINT COMPACTION", "<state_snapshot>")


@cache
def can_isolate():
    with contextlib.suppress(OSError):
        return subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0
    return False


def strings(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


@dataclass
class Request:
    host: str
    body: dict

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or self.body.get("contents") or []

    @property
    def text(self):
        """Every string in the conversation."""
        return "\n".join(strings(self.messages))

    @property
    def news(self):
        """Every string that follows the model's last reply."""
        replies = [n for n, message in enumerate(self.messages) if _from_model(message)]
        return "\n".join(strings(self.messages[max(replies, default=-1) + 1 :]))

    @property
    def asks_for_summary(self):
        return any(
            ask in "\n".join(strings(self.messages[-2:] if self.host == "claude" else self.messages[-1:]))
            for ask in _SUMMARY_ASKS
        )


def _from_model(message):
    return message.get("role") in ("assistant", "model") or message.get("type", "").endswith("_call")


def run_isolated(argv, respond, *, timeout=300, **options):
    """Runs a program that can reach nothing but URL, where `respond(request)` gives each reply.

    A reply is {"text"?, "calls"?: [{"name", "args"}], "tokens"?: input to report} or {"status", "body", "headers"?}.
    """
    here, there = socket.socketpair()
    with here, there:
        process = subprocess.Popen(
            [*UNSHARE, sys.executable, "-I", "-c", _INSIDE, str(there.fileno()), *map(str, argv)],
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
            text=True,
            pass_fds=[there.fileno()],
            start_new_session=True,
        )
        there.close()
        [descriptor] = socket.recv_fds(here, 1, 1)[1]
    with socket.socket(fileno=descriptor) as listener:
        server = _Server(listener, respond)
        try:
            out, err = process.communicate(timeout=timeout)
        except BaseException:
            os.killpg(process.pid, 9)
            raise
        finally:
            listener.shutdown(socket.SHUT_RDWR)
    if server.crashes:
        raise server.crashes[0]
    return subprocess.CompletedProcess(argv, process.returncode, out, err)


class _Server:
    def __init__(self, listener, respond):
        self.respond, self.crashes = respond, []
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=listener.accept(), daemon=True).start()

    def _serve(self, connection, address):
        with connection, contextlib.suppress(ConnectionError):
            _Handler(connection, address, self)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(404, b"{}")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        host = next((host for ending, host in _HOSTS.items() if path.endswith(ending)), None)
        if not host:
            return self._send(404, b"{}")
        try:
            reply = self.server.respond(Request(host, body))
        except Exception as error:
            self.server.crashes.append(error)
            reply = {"status": 400, "body": {"error": {"message": repr(error)}}}
        if "status" in reply:
            return self._send(reply["status"], json.dumps(reply["body"]).encode(), reply.get("headers", {}))
        events = _EVENTS[host](reply, body.get("model", ""))
        if path.endswith(":generateContent"):
            return self._send(200, json.dumps(events[0]).encode())
        return self._send(200, b"".join(map(encode, events)), {"Content-Type": "text/event-stream"})

    def _send(self, status, data, headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def _answer(reply, model):
    items = [Item("assistant", reply["text"])] if reply.get("text") else []
    for call in reply.get("calls", []):
        items.append(Item("call", json.dumps(call["args"]), f"call_{uuid.uuid4().hex[:20]}", call["name"]))
    return Answer(uuid.uuid4().hex, model, items, False, reply.get("tokens", 5000), 0, 0)


def _claude(reply, model):
    events, closing = WRITERS["anthropic"](_answer(reply, model))
    return events + closing


def _codex(reply, model):
    """Codex reads whole items. A call whose arguments are one string is to a free-form tool."""
    events, closing = WRITERS["responses"](_answer(reply, model))
    done = [event for event in events if event["type"] == "response.output_item.done"]
    items = [event["item"] for event in done if event["item"]["type"] == "function_call"]
    for item, call in zip(items, reply.get("calls", []), strict=True):
        item["namespace"] = call.get("namespace")
        if isinstance(call["args"], str):
            item.update(type="custom_tool_call", input=json.loads(item.pop("arguments")))
    return [events[0], *done, *closing]


def _gemini(reply, _):
    parts = [{"text": reply["text"]}] if reply.get("text") else []
    parts += [{"functionCall": call} for call in reply.get("calls", [])]
    tokens = reply.get("tokens", 5000)
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 10, "totalTokenCount": tokens + 10}
    return [
        {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}], "usageMetadata": usage}
    ]


_HOSTS = {
    "/messages": "claude",
    "/responses": "codex",
    ":streamGenerateContent": "gemini",
    ":generateContent": "gemini",
}
_EVENTS = {"claude": _claude, "codex": _codex, "gemini": _gemini}
