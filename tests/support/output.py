"""Output for the reducer. The samples are what real tools printed for small projects with planted faults."""

import io
from pathlib import Path

from holdfast.diagnostics import diagnose

SAMPLES = Path(__file__).parent.parent / "diagnostics" / "samples"


def sample(name):
    return (SAMPLES / f"{name}.txt").read_text(encoding="utf-8")


def reduce(text, exit_code=1, **options):
    return diagnose(io.BytesIO(text if isinstance(text, bytes) else text.encode()), exit_code=exit_code, **options)


def filler(count, word="Compiling"):
    return "".join(f"{word} module_{n} of the shop\n" for n in range(count))
