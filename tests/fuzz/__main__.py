"""Fuzz one parser with atheris: `python -m tests.fuzz tensors -max_total_time=60`. Other flags go to libFuzzer too.

An input that fails is saved in the current folder. Once the fault is fixed, move it to tests/fuzz/findings/TARGET.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path
from random import Random

import atheris
from threadpoolctl import threadpool_limits

from tests.fuzz.mutations import mutated

with atheris.instrument_imports(include=["ridgeserve"]):
    from tests.fuzz.targets import TARGETS

    # The product imports this when it first needs it.
    import_module("ridgeserve.tables.formats.delimited")

MOST_BYTES = 20_000


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nThe targets are {', '.join(TARGETS)}.")
    target = TARGETS[sys.argv[1]]

    def mutate(data, most, seed):
        random = Random(seed)
        if random.random() < (0.2 if target.is_json else 0.6):
            return atheris.Mutate(data, most)
        return mutated(data, target.is_json, random)[:most]

    def run(data):
        target.run(data)

    with tempfile.TemporaryDirectory() as corpus, threadpool_limits(1):
        for index, example in enumerate(target.examples()):
            Path(corpus, str(index)).write_bytes(example)
        flags = [f"-max_len={MOST_BYTES}", "-timeout=20", "-print_funcs=0", *sys.argv[2:]]
        atheris.Setup([sys.argv[0], corpus, *flags], run, custom_mutator=mutate)
        atheris.Fuzz()


main()
