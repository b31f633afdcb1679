"""Prompts and conversations for the tests of models."""

from dataclasses import replace

from holdfast.config.settings import ModelSettings
from holdfast.context.prompt import Assistant, Prompt, ToolResult, ToolSchema, User
from holdfast.models.select import open_models

SCHEMA = {
    "type": "object",
    "title": "Shell",
    "properties": {"command": {"type": "string", "minLength": 1}, "timeout": {"type": "number", "default": 60}},
    "required": ["command"],
}
PROMPT = Prompt("You fix code.", (ToolSchema("shell", "Run a command.", SCHEMA),), (User("Fix the bug."),))
LS = {"name": "shell", "args": {"command": "ls"}}


def backend(spec, **settings):
    return open_models(ModelSettings(use=(spec,), **settings), {}).current


def ask(model, prompt=PROMPT):
    return model.reply(prompt, lambda text: None)


def after(prompt, reply, result="ok"):
    """The prompt that follows a reply."""
    answers = [ToolResult(call, result) for call in reply.calls] or [User("Go on.")]
    return replace(prompt, messages=(*prompt.messages, Assistant(reply.id, reply.text, reply.calls), *answers))
