"""Backends that ask a server."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from holdfast.base.errors import HoldfastError, UsageError
from holdfast.config.settings import ModelSettings
from holdfast.context.prompt import Prompt
from holdfast.ledger.values import Usage
from holdfast.models import ollama
from holdfast.models.backend import ModelUnavailable, PromptTooLong, Reply, ToolsUnsupported
from holdfast.models.providers.connect import connect, request_settings
from holdfast.models.providers.faults import explain
from holdfast.models.providers.history import History, encodable, parameters
from holdfast.models.providers.stream import receive
from holdfast.models.window import estimate, max_input, max_output

CAUTIOUS_BYTES_PER_TOKEN = 3


class RemoteBackend:
    def __init__(self, spec: str, settings: ModelSettings) -> None:
        self.spec = spec
        self.calls_tools = settings.protocol != "text"
        self._settings = settings
        self._model = connect(spec)
        self._window = settings.window or self._model.context_window
        self._history = History()

    @property
    def max_input(self) -> int | None:
        return max_input(self._window, self._settings)

    def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        request = partial(
            model_request_stream,
            self._model,
            self._history.messages(prompt),
            model_settings=request_settings(self.spec, self._settings, max_output(self._window, self._settings)),
            model_request_parameters=parameters(prompt),
            instrument=False,
        )
        outcome = receive(request, lambda text: on_text(encodable(text)))
        if isinstance(outcome, Exception):
            raise self._learn_from(explain(outcome, self.spec, self._model.base_url), prompt)
        if outcome.finish_reason == "error" or not (outcome.finish_reason or _detail(outcome, "finish_reason")):
            raise ModelUnavailable(f"{self.spec} failed: the stream ended before the reply did")
        return self._reply(outcome, prompt)

    def _learn_from(self, error: HoldfastError, prompt: Prompt) -> HoldfastError:
        if isinstance(error, PromptTooLong) and error.limit:
            # Some servers count the reply's reserve against the window, so that must shrink too.
            self._window = min(error.limit, self._window or error.limit)
            error.limit = self.max_input
        if isinstance(error, ToolsUnsupported):
            if self._settings.protocol == "tools" or not prompt.tools:
                return UsageError(f'{error}\nSet `model.protocol` to "auto" or "text", or use another model.')
            self.calls_tools = False
        return error

    def _reply(self, response: ModelResponse, prompt: Prompt) -> Reply:
        said = self._history.keep(response)
        if not response.usage.input_tokens:
            # A server that reports nothing must not make the prompt look empty.
            guess = estimate(prompt, said.text, said.calls, bytes_per_token=CAUTIOUS_BYTES_PER_TOKEN)
            response = replace(response, usage=RequestUsage(input_tokens=guess.input, output_tokens=guess.output))
        text = said.text or encodable(_detail(response, "refusal"))
        served_by = response.model_name or self._model.model_name
        usage, cost, truncated = _usage(response.usage), self._cost(response), response.finish_reason == "length"
        substituted = not is_same_model(self._model.model_name, served_by)
        return Reply(said.id, served_by, text, said.calls, usage, cost, truncated, substituted)

    def _cost(self, response: ModelResponse) -> float | None:
        try:
            return float(response.cost().total_price)
        except (LookupError, ValueError):
            return None


class OllamaBackend(RemoteBackend):
    """A server that is down at the start is an outage like any other: it is asked again before each try."""

    def __init__(self, spec: str, settings: ModelSettings) -> None:
        super().__init__(spec, settings)
        self._window, self._measured = settings.window, False
        self._installed: ollama.Installed | None = None
        with contextlib.suppress(ModelUnavailable):
            self._look_up()

    @property
    def max_input(self) -> int | None:
        self._measure()
        return super().max_input

    def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        if self._installed is None:
            self._look_up()
            if (limit := self.max_input) and estimate(prompt, bytes_per_token=CAUTIOUS_BYTES_PER_TOKEN).input > limit:
                raise PromptTooLong(f"{self.spec} takes prompts of up to {limit} tokens", limit)
        self._measure()
        return super().reply(prompt, on_text)

    def _look_up(self) -> None:
        self._installed = ollama.show(self._model.model_name)
        if self._settings.protocol == "auto":
            self.calls_tools = "tools" in self._installed.capabilities

    def _measure(self) -> None:
        """Put off until first needed, because it may load a model that is only a fallback."""
        if self._installed and not self._measured:
            self._window = ollama.window(self._installed, self._settings.window, self._settings.timeout)
            self._measured = True

    def _cost(self, response: ModelResponse) -> float:
        return 0.0


def is_same_model(asked: str, served: str) -> bool:
    """An alias may be answered by its dated release; a dated release, by nothing else."""
    asked, served = (re.sub(r".*/|[:-]latest$", "", name.lower()) for name in (asked, served))
    return bool(re.fullmatch(re.escape(asked) + r"([-@](\d{4}-?\d\d-?\d\d|\d{3,4}))?", served))


def _detail(response: ModelResponse, name: str) -> str:
    return str((response.provider_details or {}).get(name) or "")


def _usage(counted: RequestUsage) -> Usage:
    uncached = max(0, counted.input_tokens - counted.cache_read_tokens - counted.cache_write_tokens)
    return Usage(uncached, counted.output_tokens, counted.cache_read_tokens, counted.cache_write_tokens)
