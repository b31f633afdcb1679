"""The command group: which commands there are, and how errors are shown."""

import importlib
import io
import sys
from typing import Any

import click

from holdfast.base.disk import explain
from holdfast.base.errors import HoldfastError
from holdfast.cli.common import JSON_WANTED, print_json, say

# Section, then module, then its commands. A module is imported only when one of its commands is needed.
SECTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "Start here": {"running": ("run", "resume"), "looking": ("status",), "setup": ("init",), "demo": ("demo",)},
    "Follow a task": {"looking": ("tasks", "log", "diff", "brief", "context"), "running": ("say",)},
    "Check and undo": {"checking": ("verify", "review"), "undoing": ("checkpoint", "rollback", "gc")},
    "Run in the background, or elsewhere": {
        "background": ("follow", "stop", "apply"),
        "moving": ("export", "import"),
        "fleet": ("submit", "fetch", "worker"),
    },
    "Remember": {"memory": ("remember", "recall", "forget", "memory"), "documents": ("docs",)},
    "Shorten output": {"output": ("exec", "reduce", "show")},
    "Use with another agent": {"hosts": ("install", "uninstall", "doctor", "hook"), "mcp": ("mcp",)},
    "Learn from transcripts": {"audit": ("audit",), "replay": ("replay",)},
    "Choose a model": {"models": ("models",), "evals": ("eval",), "probe": ("probe",)},
    "Configure": {"setup": ("trust", "rule")},
}
_MODULES = {name: module for section in SECTIONS.values() for module, names in section.items() for name in names}


class _App(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(importlib.import_module(f"holdfast.cli.{_MODULES[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in SECTIONS.items():
            commands = (self.get_command(ctx, name) for names in modules.values() for name in names)
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:10}", c.get_short_help_str(68)) for c in commands if c])

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (HoldfastError, OSError) as error:
            say(f"holdfast: {explain(error)}", err=True)
            if ctx.meta.get(JSON_WANTED):
                print_json({"error": explain(error)})
            ctx.exit(error.exit_code if isinstance(error, HoldfastError) else 1)


@click.group(cls=_App, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="holdfast-agent")
def app() -> None:
    """Runs long coding tasks to a verified finish, on a prompt that never outgrows its ceiling."""
