"""Tells output that is itself the answer from the log of a build."""

import re
import shlex


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VIEWERS = _names(
    "awk bat cat column comm cut df diff du env fd file find head hexdump jq less ls man more nl od paste printenv ps "
    "sed sort stat strings tac tail tr tree uniq wc xxd yq zcat"
)
_SEARCHERS = _names("ack ag egrep fgrep grep jq rg")
_GIT_VIEWS = _names("blame branch cat-file diff grep log ls-files ls-tree reflog shortlog show status tag")
_SILENT = _names("cd echo export printf pushd popd pwd set true : for done fi")
_WRAPPERS = _names("command do then else nice sudo time timeout xargs")
_BUILDERS = _names(
    "apt apt-get bazel bundle cargo cc clang cmake docker dotnet g++ gcc go gradle gradlew javac make mvn mvnw ninja "
    "npm pip pip3 pnpm poetry sbt tsc uv vite webpack yarn"
)
_BUILD_VERBS = _names("add build check ci compile install package sync test update verify")


def is_answer(command: str) -> bool:
    """Whether the command only shows or selects text. `make | tail` is still a log; `make | grep x` is an answer."""
    pipelines = [stages for stages in _pipelines(command) if stages[0][0] not in _SILENT]
    return bool(pipelines) and all(
        _shows(stages[0]) or any(stage[0] in _SEARCHERS for stage in stages) for stages in pipelines
    )


def is_build(command: str) -> bool:
    """Whether what the command prints, when it succeeds, is only a record of its progress."""
    pipelines = _pipelines(command)
    if not pipelines:
        return True
    name, *arguments = pipelines[-1][0]
    words = [argument for argument in arguments if not argument.startswith("-")]
    return name in _BUILDERS and (not words or not _BUILD_VERBS.isdisjoint(words) or name in ("gcc", "g++", "javac"))


def looks_like_data(head: str, tail: str, exit_code: int | None) -> bool:
    """A JSON document or a diff. JSON lines from a command that failed are a log."""
    if re.match(r'\s*(?:\{\s*"|\[\s*[\[{"]|\[\s*-?\d+\s*,)', head) and tail.rstrip().endswith(("}", "]")):
        return not (exit_code and re.search(r"\}\n\{", head))
    return not exit_code and head.startswith("diff --git ")


def _shows(words: list[str]) -> bool:
    name, *arguments = words
    if name == "git":
        return _git_subcommand(arguments) in _GIT_VIEWS
    asks = "--help" in arguments or "--version" in arguments
    return (name in _VIEWERS or name in _SEARCHERS or asks) and not (name == "env" and arguments)


def _git_subcommand(arguments: list[str]) -> str:
    words = iter(arguments)
    for word in words:
        if word in ("-C", "-c"):
            next(words, "")
        elif not word.startswith("-"):
            return word
    return ""


def _pipelines(command: str) -> list[list[list[str]]]:
    """The words of each stage of each pipeline, starting with the program's name."""
    lexer = shlex.shlex(re.sub(r"\\\n|\d?>&\d|&>", " ", command[:4000]), posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    pipelines: list[list[list[str]]] = [[[]]]
    try:
        for token in lexer:
            stage = pipelines[-1][-1]
            if token in ("|", "|&"):
                pipelines[-1].append([])
            elif token and not token.strip("();|&\n"):
                pipelines.append([[]])
            elif stage:
                stage.append(token)
            elif token not in _WRAPPERS and not re.match(r"\w+=|-|\d", token):
                stage.append(token.rpartition("/")[2])
    except ValueError:  # an open quote, as in a here-document
        return [[["sh"]]]
    found = [[stage for stage in stages if stage] for stages in pipelines if any(stages)]
    if len(found) == 1 and re.fullmatch(r"(?:ba|z)?sh -l?c", " ".join(found[0][0][:2])) and found[0][0][2:]:
        return _pipelines(found[0][0][2])
    return found
