"""The long form of the crash test: 100 random kills, or as many as the first argument says."""

import sys
import tempfile
from pathlib import Path

from tests.crashes import survive

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        counts = survive(Path(home), kills=int(sys.argv[1]) if sys.argv[1:] else 100, seed=1)
    for name, count in sorted(counts.items()):
        print(f"{name}: {count}")
    print("Every acknowledged version loads, every acknowledged job ended, and none made two versions.")
    print("No append lost or repeated a row, and `prod` is where the last promotion put it.")
