"""A long change to four services, under Holdfast and under a plain history that compacts.

    scripts/clean-env python -m benchmarks.marathon [--ci]
    python -m benchmarks.marathon --model SPEC

A scripted run measures the runtime, not a model's skill. docs/marathon.md gives the method.
"""

import argparse
import json
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from holdfast.base.errors import HoldfastError
from holdfast.config.options import Options

from . import course
from .arms import Arms
from .comparison import Data, compare, lines
from .script import write_script


def race(args: argparse.Namespace, folder: Path) -> Data:
    form = course.CI if args.ci else course.FULL
    form = replace(form, budget=args.budget or form.budget, threshold=args.threshold or form.threshold)
    script = write_script(form)
    model = args.model or script.save(folder / "script.jsonl")
    options = Options(models=[model], budget=form.budget, max_cost=args.max_cost, no_sandbox=args.no_sandbox)
    course.prepare_toolchain()
    arms = Arms(form, folder, options, scripted=not args.model)
    return compare(form, arms.holdfast(), arms.baseline(), {} if args.model else script.mistakes)


def main() -> None:
    parser = argparse.ArgumentParser("marathon", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ci", action="store_true", help="the short form: three files are left to change")
    parser.add_argument("--model", metavar="SPEC", help="a real model, in both arms, in place of the script")
    parser.add_argument("--budget", type=int, metavar="TOKENS", help="Holdfast's ceiling")
    parser.add_argument("--threshold", type=int, metavar="TOKENS", help="where the baseline compacts")
    parser.add_argument("--max-cost", type=float, metavar="USD", help="for each arm")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder to work in, which is kept")
    parser.add_argument("--no-sandbox", action="store_true")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists; give --keep a new folder")
    with nullcontext(args.keep) if args.keep else tempfile.TemporaryDirectory(prefix="marathon-") as place:
        (folder := Path(place).resolve()).mkdir(parents=True, exist_ok=True)
        try:
            data = race(args, folder)
        except HoldfastError as error:
            parser.error(str(error))
    print(json.dumps(data, indent=2) if args.json else "\n".join(lines(data)))


if __name__ == "__main__":
    main()
