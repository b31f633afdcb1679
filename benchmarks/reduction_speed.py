"""Time and peak memory of `diagnose` on large and odd logs, each in a process of its own.

    python benchmarks/reduction_speed.py [--megabytes 100] [KIND]...

Each log has one error in its middle. Exits 1 if a log takes over 5 s or 100 MB for each 100 MB, or its error is lost.
"""

import argparse
import io
import itertools
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from holdfast.diagnostics import diagnose

CAUSE = "src/cart.c:12:5: error: 'total' undeclared"
RANDOM = random.Random(1)
WORDS = ["".join(RANDOM.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(5000)]


def word() -> str:
    return RANDOM.choice(WORDS)


KINDS = {
    "build": lambda n: f"[{n % 100:3}%] Building C object src/{word()}/CMakeFiles/{word()}.dir/{word()}.c.o\n",
    "coloured-tests": lambda n: f"tests/test_{word()}.py::test_{word()}[{n}] \x1b[32mPASSED\x1b[0m [{n % 100:3}%]\r\n",
    "failing-tests": lambda n: f"FAILED tests/test_{word()}.py::test_{word()}[{n}] - KeyError: 'timeout'\n",
    "error-chatter": lambda n: f"12:00:{n % 60:02} ERROR {word()} request {n} failed in {n % 900} ms, will retry\n",
    "yes": lambda n: "y\n" * 50,
    "one-line": lambda n: f"{word()} " * 20,
    "progress": lambda n: f"\r{n % 100:3}% [=====>      ] {n} kB",
    "binary": lambda n: RANDOM.randbytes(500).decode("latin-1"),
}


def chunks(kind: str):
    for n in itertools.count():
        yield KINDS[kind](n).encode("latin-1")


def write(path: Path, kind: str, size: int) -> None:
    source = chunks(kind)
    with path.open("wb") as file:
        for end, after in ((size // 2, f" {CAUSE} " if kind == "one-line" else f"\n{CAUSE}\n"), (size, "")):
            while file.tell() < end:
                file.write(b"".join(itertools.islice(source, 100)))
            file.write(after.encode())


def measure(path: str) -> None:
    started = time.process_time()
    with open(path, "rb") as file:
        text = diagnose(file, exit_code=1).text
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(time.process_time() - started, peak, int(CAUSE in text))


def run(kind: str, megabytes: float) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "output.log")
        write(path, kind, int(megabytes * 1e6))
        return list(map(float, subprocess.check_output([sys.executable, __file__, "--measure", path]).split()))


def everyday() -> None:
    for kind in ("build", "coloured-tests"):
        log = b"".join(itertools.islice(chunks(kind), 2000)) + CAUSE.encode()
        times = []
        for _ in range(6):
            started = time.process_time()
            diagnose(io.BytesIO(log), exit_code=1)
            times.append((time.process_time() - started) * 1000)
        print(f"2,000 lines of {kind}: {times[0]:.0f} ms at first, then {sorted(times[1:])[2]:.0f} ms")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure(args.measure)
        return 0
    if unknown := set(args.kinds) - KINDS.keys():
        parser.error(f"no such kind: {', '.join(unknown)}")
    everyday()
    print(f"{'CPU time':16}{args.megabytes / 4:7.0f} MB{args.megabytes:7.0f} MB    memory  cause")
    missed = False
    for kind in args.kinds or KINDS:
        quarter, (seconds, peak, kept) = run(kind, args.megabytes / 4)[0], run(kind, args.megabytes)
        print(f"{kind:16}{quarter:8.1f} s{seconds:8.1f} s{peak:7.0f} MB  {'kept' if kept else 'LOST'}", flush=True)
        missed |= seconds > max(5, args.megabytes / 20) or peak > 100 or not kept
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
