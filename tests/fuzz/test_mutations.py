"""The fuzzer's targets on seeded changes to their examples, and on every input that once broke one."""

from pathlib import Path
from random import Random

import pytest

from tests.fuzz.mutations import mutated
from tests.fuzz.targets import TARGETS

CHANGES = 250
FINDINGS = sorted(Path(__file__).with_name("findings").glob("*/*"))


@pytest.mark.parametrize("name", TARGETS)
def test_changed_examples_are_read_or_refused(name):
    target, random = TARGETS[name], Random(0)
    examples = target.examples()
    for example in examples:
        target.parse(example)
    accepted = 0
    for _ in range(CHANGES):
        data = random.choice(examples)
        for _ in range(random.randint(1, 2)):
            data = mutated(data, target.is_json, random)
        accepted += target.run(data)
    # Changes that were all refused at the door would test little.
    assert accepted >= CHANGES / 50


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_findings(path):
    TARGETS[path.parent.name].run(path.read_bytes())
