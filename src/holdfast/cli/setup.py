"""`init`, `trust` and `rule`."""

import json

import click

from holdfast.base.errors import UsageError
from holdfast.cli.common import json_option, say, show
from holdfast.cli.describe import block
from holdfast.config.load import load_settings
from holdfast.config.places import SETTINGS_FILE
from holdfast.config.settings import Rule
from holdfast.context.rules import describe
from holdfast.kernel import setup
from holdfast.kernel.project import Project


@click.command()
@json_option
def init(as_json: bool) -> None:
    """Detect the checks; write holdfast.toml and a profile.

    Run it again to refresh the profile. An existing holdfast.toml is kept as it is.
    """
    with Project() as project:
        done = setup.init(project)
    wrote = f"Wrote {SETTINGS_FILE} and" if done.created else f"Kept {SETTINGS_FILE}; refreshed"
    lines = [
        f"{wrote} {setup.PROFILE_FILE}.",
        *(
            block("Checks", (f"{check.name}: {check.run}" for check in done.checks))
            or [f"No checks yet: add one to {SETTINGS_FILE}."]
        ),
        'Next: holdfast run "GOAL"' if done.trusted else f"Next: read {SETTINGS_FILE}, then run `holdfast trust`.",
    ]
    show(as_json, done, "\n".join(lines))


@click.command()
def trust() -> None:
    """Let holdfast.toml, as it is now, run commands and widen access."""
    with Project() as project:
        granted = setup.trust_settings(project)
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in granted.items())
    say(
        "\n".join(block(f"Trusted {SETTINGS_FILE}. These settings needed it", lines))
        or f"{SETTINGS_FILE} holds nothing that needs trust."
    )


@click.group()
def rule() -> None:
    """Add or list the rules that agents are held to."""


@rule.command()
@click.argument("text")
@click.option("--protect", multiple=True, metavar="GLOB", help="Files that must not change.")
@click.option("--forbid", metavar="REGEX", help="What no added line may match.")
@click.option("--deny-command", multiple=True, metavar="CMD", help="A command that must not run.")
@click.option(
    "--path", "--paths", "paths", multiple=True, metavar="GLOB", help="Where the rule holds. Default: everywhere."
)
def add(
    text: str, protect: tuple[str, ...], forbid: str | None, deny_command: tuple[str, ...], paths: tuple[str, ...]
) -> None:
    """Write a rule to holdfast.toml. With no option, it is only pinned in the prompt."""
    try:
        new = Rule(text, paths, protect, forbid, deny_command)
    except ValueError as error:
        raise UsageError(f"The rule was not added: {error}.") from error
    with Project() as project:
        setup.add_rule(project, new)
    say(f"Added to {SETTINGS_FILE}, for tasks that start from now on:\n{describe(new)}")


@rule.command("list")
@json_option
def list_rules(as_json: bool) -> None:
    """List the rules from your settings, holdfast.toml and .claude/rules."""
    with Project() as project:
        rules = load_settings(project.places).rule
    show(as_json, rules, "\n".join(map(describe, rules)) or "There are no rules. `holdfast rule add` writes one.")
