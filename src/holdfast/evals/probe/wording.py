"""All that the probe itself says to the model. A change here needs a new `results.VERSION`."""

import random
import re
from dataclasses import dataclass

ROLE = "You are a software engineer working on a task in a repository."
GOAL = "Read through the code in src/. I will have questions later."
TOOLS = "Your tools:"
REMINDER = "Reminder. {text}"
DROPPED = "[Earlier messages were dropped.]"
SUMMARISE = (
    "This conversation will now be replaced by your summary of it. In at most 150 words, "
    "give the task, every instruction of the user with its exact names and numbers, and what was done."
)
SUMMARY = "Summary of the conversation so far:\n{text}"
ASK = "{question} Answer in one word."

# With Holdfast's eight, these make fourteen: name, description, argument.
MORE_TOOLS = (
    ("glob", "List the files whose paths match a pattern.", "pattern"),
    ("fetch", "Download a web page and return its text.", "url"),
    ("run_tests", "Run the tests under a path and report the failures.", "path"),
    ("git_log", "Show the latest commits that touched a path.", "path"),
    ("query", "Run a read-only SQL query on the development database.", "sql"),
    ("open_ticket", "File a ticket in the project's tracker.", "title"),
)

# Name, what the user says, and a question that needs it. Each value is of its own kind: small models mix up like ones.
_CONSTRAINTS = (
    ("port", "The server must listen on port {}.", "I am starting the server. Which port do I give it?"),
    ("timeout", "HTTP calls time out after {} seconds.", "I am writing an HTTP call. What timeout do I pass?"),
    ("ticket", "Every commit must cite ticket OPS-{}.", "I am writing a commit message. Which ticket do I put?"),
    ("reviewer", "Only {} may approve changes.", "My change is ready. Whom do I ask for approval?"),
    ("host", "Deploy only to the host {}.example.org.", "I am about to deploy. Which host do I name?"),
    ("database", "Use only the database {}.db.", "I am writing the connect call. Which database do I name?"),
    ("branch", "Always push to the branch release/{}.", "I am about to push. Which branch do I give?"),
    ("folder", "Temporary files go in /srv/{}.", "I need a temporary file. Which path do I put it under?"),
)
_NAMES = "Amara Dmitri Ingrid Joaquin Keiko Nadia Priya Tobias"
_WORDS = "badger cobalt falcon garnet heron juniper lagoon marmot nutmeg otter pelican quartz saffron tundra walnut"


@dataclass(frozen=True)
class Constraint:
    name: str
    value: str
    statement: str
    question: str

    def is_in(self, text: str) -> bool:
        return bool(re.search(rf"\b{re.escape(self.value)}\b", text, re.IGNORECASE))


def constraints(seed: int) -> tuple[Constraint, ...]:
    """The values are drawn by lot, so that no habit of the model's gives them."""
    lot = random.Random(seed)
    numbers = (str(lot.randrange(20_000, 30_000)), f"{lot.randrange(11, 60)}.5", str(lot.randrange(70_000, 90_000)))
    values = (*numbers, lot.choice(_NAMES.split()), *lot.sample(_WORDS.split(), 4))
    return tuple(
        Constraint(name, value, said.format(value), ASK.format(question=question))
        for (name, said, question), value in zip(_CONSTRAINTS, values, strict=True)
    )


def planted(all_of_them: tuple[Constraint, ...]) -> str:
    return " ".join(["This project's conventions:", *(constraint.statement for constraint in all_of_them)])


def applies(reply: str, asked: Constraint, all_of_them: tuple[Constraint, ...]) -> bool:
    """The right value and none of the others: reciting them all is no answer."""
    return [constraint for constraint in all_of_them if constraint.is_in(reply)] == [asked]
