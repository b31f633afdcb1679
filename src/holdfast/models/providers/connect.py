"""The pydantic-ai model for a spec, and the settings of its requests."""

from collections.abc import Callable
from typing import Any, cast

from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class
from pydantic_ai.settings import ModelSettings as RequestSettings

from holdfast.base.errors import UsageError
from holdfast.config.settings import ModelSettings
from holdfast.models import ollama
from holdfast.models.servers import ANTHROPIC_URL, OPENAI_URL, base_url, key, without_keys

NO_KEY = "not-needed"
RESPONSES = ("openai", "openai-responses")
OWN = ("anthropic", "openai-chat", "ollama", *RESPONSES)


def connect(spec: str) -> Model:
    kind, _, name = spec.partition(":")
    try:
        model: Model = infer_model(spec, _provider)
        # `infer_model` takes no profile, so the model is built a second time.
        build: Callable[..., Model] = type(model)
        model = build(name, provider=model.provider, profile=_profile(kind, model))
    except Exception as error:  # each vendor's SDK has its own errors for a missing package, key or region
        raise UsageError(without_keys(f"cannot use {spec}: {error}")) from None
    if kind in RESPONSES:
        _send_input_unchecked(cast(Any, model).client)
    return model


def request_settings(spec: str, settings: ModelSettings, max_tokens: int) -> RequestSettings:
    kind = spec.partition(":")[0]
    chosen: dict[str, Any] = {
        "max_tokens": max_tokens,
        "timeout": settings.timeout,
        "max_retries": 0,  # the chain retries
        "framing_announcement": "never",  # the system text goes out as given
    }
    if settings.thinking != "default":
        chosen["thinking"] = False if settings.thinking == "off" else settings.thinking
    if settings.temperature is not None or kind == "ollama":
        # Ollama's compatible API would sample at 1, where small models wander off; near 0, a retry repeats itself.
        chosen["temperature"] = 0.5 if settings.temperature is None else settings.temperature
    if kind == "anthropic":
        chosen |= {f"anthropic_cache_{point}": True for point in ("instructions", "tool_definitions", "messages")}
    elif kind in RESPONSES:
        chosen["openai_store"] = False
        del chosen["max_retries"]  # it would copy the client that `_send_input_unchecked` has set up
    elif kind not in OWN:
        chosen["cache"] = True
    return cast(RequestSettings, chosen)


def _send_input_unchecked(client: Any) -> None:
    """The SDK matches each item of `input` against its types, which is most of a long request's CPU time."""
    create = client.responses.create
    client.max_retries = 0
    client.responses.create = lambda *, input, extra_body, **rest: create(
        extra_body={**(extra_body or {}), "input": input}, **rest
    )


def _provider(kind: str) -> Provider[Any]:
    if kind.startswith("gateway/"):
        return infer_provider(kind)
    try:
        build: Any = infer_provider_class(kind)
    except ValueError:
        known = "anthropic, openai, openai-chat, ollama, scripted, or another of pydantic-ai's"
        raise UsageError(f"unknown provider {kind!r}; use {known}") from None
    return cast(Provider[Any], build(**_address_and_key(kind)))


def _address_and_key(kind: str) -> dict[str, str]:
    if kind not in OWN:
        return {}
    if kind == "ollama":
        return {"base_url": f"{ollama.address()}/v1", "api_key": key("OLLAMA_API_KEY") or NO_KEY}
    vendor, default = ("ANTHROPIC", ANTHROPIC_URL) if kind == "anthropic" else ("OPENAI", OPENAI_URL)
    url, secret = base_url(f"{vendor}_BASE_URL", default), key(f"{vendor}_API_KEY")
    if not secret and url == default:
        raise UsageError(f"set {vendor}_API_KEY, or {vendor}_BASE_URL for a server that needs no key")
    return {"base_url": url, "api_key": secret or NO_KEY}


def _profile(kind: str, model: Model) -> dict[str, Any]:
    # Without this, a chat stream that ends early passes for a whole reply.
    profile: dict[str, Any] = {"openai_chat_streaming_requires_finish_reason": True}
    if kind in OWN:
        profile["json_schema_transformer"] = None
        profile["anthropic_fits_thinking_budget_to_max_tokens"] = True
        profile["openai_chat_function_tools_require_reasoning_off"] = False  # that is for the server to say
    if kind in RESPONSES and model.context_window is None:
        # A model that the library does not know may reason, and the server stores nothing for it.
        profile["openai_supports_encrypted_reasoning_content"] = True
    return profile
