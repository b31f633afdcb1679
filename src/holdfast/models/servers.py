"""Where the providers' servers are, and small questions to them. Standard library only."""

import json
import os
import re
from typing import Any

from holdfast.base.errors import UsageError

OPENAI_URL = "https://api.openai.com/v1"
ANTHROPIC_URL = "https://api.anthropic.com"
SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
SECRET_SHAPE = re.compile(r"\bsk-[\w*.-]{8,}|(?<=://)[^/@\s]+(?=@)")


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def base_url(name: str, default: str) -> str:
    url = variable(name).rstrip("/") or default
    if not re.fullmatch(r"https?://\S+", url):
        raise UsageError(f"{name} must be an http:// or https:// address, not {without_keys(url)!r}")
    return url


def key(name: str) -> str:
    value = variable(name)
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{name} holds a character that no key has; set it again")
    return value


def without_keys(text: str) -> str:
    # A shorter value is a stand-in such as "none", and would blank out ordinary words.
    keys = [value for name in os.environ if SECRET_NAME.search(name) and len(value := variable(name)) >= 8]
    for value in sorted(keys, key=len, reverse=True):
        text = text.replace(value, "[key]")
    return SECRET_SHAPE.sub("[key]", text)


def ask(url: str, bearer: str, body: object = None, timeout: float = 5) -> dict[str, Any]:
    """GET a JSON object, or POST for one. Any failure is an OSError; an HTTP status is its `code`."""
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    try:
        request = Request(url, None if body is None else json.dumps(body).encode())
        request.add_header("Content-Type", "application/json")
        if bearer:
            request.add_unredirected_header("Authorization", f"Bearer {bearer}")
        with urlopen(request, timeout=timeout) as response:
            return dict(json.load(response))
    except (HTTPException, ValueError, TypeError) as error:
        raise OSError(f"no usable answer ({error})") from error
