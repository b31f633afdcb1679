"""What a failed request means for the task."""

import re

from pydantic_ai import exceptions as library

from holdfast.base.errors import HoldfastError, UsageError
from holdfast.models.backend import ModelLost, ModelUnavailable, PromptTooLong, ToolsUnsupported
from holdfast.models.servers import without_keys

LONGEST_QUOTE = 600
TOO_LONG = re.compile(
    r"prompt (is )?too long|maximum context length|maximum model length|greater than max_model_len"
    r"|exceed\w* (the )?(available |max |model's )?context (window|size|length|limit)"
    r"|longer than the (model's )?context|input tokens exceed the configured limit",
    re.IGNORECASE,
)
WINDOW = re.compile(
    r"(?:tokens > |\d \+ \d+ > |context length (?:is|of) (?:only )?|model length of |context size \(|'n_ctx': "
    r"|configured limit of |max_model_len=(?:max_total_tokens=)?)([1-9]\d*)"
)
NO_TOOLS = re.compile(
    r"does not support (tools|function calling)|tools? (are|is) not supported|enable-auto-tool-choice"
    r"|tools param requires|endpoints found that support tool use",
    re.IGNORECASE,
)
NEXT_STEP = {
    401: "Check the key.",
    403: "Check the key and its rights.",
    404: "Check the model's name and the address.",
}


def explain(error: Exception, spec: str, address: str | None) -> HoldfastError:
    """The `limit` of a PromptTooLong from here is the whole window."""
    status = None if getattr(error, "in_stream", False) else getattr(error, "status_code", None)
    said = _quote(error)
    where = f"answered {status}" if status else f"at {address} failed" if address else "failed"
    message = f"{spec} {without_keys(f'{where}: {said}')[:LONGEST_QUOTE]}"
    retry_after = _retry_after(error)
    if isinstance(error, library.ModelQuotaExceededError) and retry_after is None:
        return ModelLost(f"{message}\nAdd credit or raise the account's limit, or use another model.")
    if isinstance(error, library.ModelRateLimitError | library.ModelQuotaExceededError) or status == 429:
        return ModelUnavailable(message, retry_after, quota=True)
    if isinstance(error, library.ModelContextWindowExceededError) or status == 413 or TOO_LONG.search(said):
        window = WINDOW.search(f"{said} {getattr(error, 'body', '')}")
        return PromptTooLong(message, int(window[1]) if window else None)
    if NO_TOOLS.search(said):
        return ToolsUnsupported(message)
    if _is_refusal(error, status):
        return UsageError(f"{message}\n{NEXT_STEP.get(status or 0, '')}".strip())
    return ModelUnavailable(message, retry_after)


def _is_refusal(error: Exception, status: int | None) -> bool:
    if status:
        return status < 500 and status not in (408, 409, 425, 499)
    by_library = isinstance(error, library.UserError | library.ModelRequestRejectedError)
    return by_library and not getattr(error, "in_stream", False)


def _quote(error: Exception) -> str:
    body = getattr(error, "body", None)
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        body = inner
    if body:
        return str(body)
    if isinstance(error, library.ModelTimeoutError):
        return "it timed out (see `model.timeout`)"
    return str(error) if isinstance(error, library.AgentRunError | library.UserError) else repr(error)


def _retry_after(error: Exception) -> float | None:
    """The library reads whole seconds, dates and retry-after-ms, but not fractions of a second."""
    stated: float | None = getattr(error, "retry_after", None)
    header = (getattr(error, "headers", None) or {}).get("retry-after", "")
    return float(header) if stated is None and re.fullmatch(r"\d+\.\d+", header) else stated
