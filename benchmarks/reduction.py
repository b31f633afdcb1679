"""How often the whole cause of a failure survives reduction, beside simpler methods.

    python benchmarks/reduction.py FOLDER [--part tuning|held-out|generated] [--max-chars N] [--misses]

FOLDER has one folder for each case, with `output.log` and `case.json` (`command`, `exit_code`, `must_keep`).
A case is kept when every `must_keep` string is in the reduced text. Public cases are split by a hash of their project.
"""

import argparse
import io
import json
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from holdfast.diagnostics import diagnose

COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
PARTS = ("tuning", "held-out", "generated")


@dataclass(frozen=True)
class Case:
    name: str
    raw: bytes
    command: str
    exit_code: int | None
    must_keep: list[str]

    @property
    def text(self) -> str:
        return COLOUR.sub("", self.raw.decode(errors="replace"))

    @property
    def part(self) -> str:
        if self.name.startswith("gen-"):
            return "generated"
        project = self.name.rsplit("-", 1)[0]
        return "held-out" if zlib.crc32(project.encode()) % 5 < 2 else "tuning"


def load(folder: Path) -> list[Case]:
    cases = []
    for path in sorted(folder.rglob("case.json")):
        facts = json.loads(path.read_text(encoding="utf-8-sig"))
        raw = path.with_name("output.log").read_bytes()
        cases.append(Case(path.parent.name, raw, facts["command"] or "", facts["exit_code"], facts["must_keep"]))
    return cases


def ours(case: Case, limit: int) -> str:
    return diagnose(io.BytesIO(case.raw), command=case.command, exit_code=case.exit_code, max_chars=limit).text


def ends(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit // 2] + "\n" + text[-limit // 2 :]


def share(kept: list[bool]) -> str:
    return f"{sum(kept)}/{len(kept)} {sum(kept) / len(kept):4.0%}" if kept else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=PARTS, action="append", help="measure only these parts")
    parser.add_argument("--max-chars", type=int, default=4000)
    parser.add_argument("--misses", action="store_true", help="name the cases that Holdfast loses")
    args = parser.parse_args()
    cases = [case for case in load(args.folder) if case.part in (args.part or PARTS)]
    if not cases:
        parser.error(f"no case.json under {args.folder}; give the unpacked data folder")
    limit = args.max_chars
    methods = {
        f"Last {limit:,}": lambda case: case.text[-limit:],
        "Head and tail, 10,000": lambda case: ends(case.text, 10_000),
        "Head and tail, 30,000": lambda case: ends(case.text, 30_000),
        f"Holdfast, {limit:,}": lambda case: ours(case, limit),
    }
    columns = {part: {part} for part in PARTS} | {"all public": {"tuning", "held-out"}}
    print(f"{'':24}" + "".join(f"{name:>14}" for name in [*columns, "mean size"]))
    for name, method in methods.items():
        texts = [method(case) for case in cases]
        kept = [(case, all(s in text for s in case.must_keep)) for case, text in zip(cases, texts, strict=True)]
        cells = [share([hit for case, hit in kept if case.part in parts]) for parts in columns.values()]
        print(f"{name:24}" + "".join(f"{cell:>14}" for cell in [*cells, sum(map(len, texts)) // len(texts)]))
    if args.misses:
        print("\n".join(case.name for case, hit in kept if not hit))


if __name__ == "__main__":
    main()
