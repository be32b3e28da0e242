"""Compiles the package's C files into one shared library, with a compiler that pip installs."""

import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = Path("service/ridgeserve")
LIBRARY = PACKAGE / "numerics" / "libnative.so"
COMPILER = [sys.executable, "-m", "ziglang", "cc"]
FLAGS = ["-std=gnu17", "-O3", "-DNDEBUG", "-g0", "-fPIC", "-fno-math-errno", "-ffp-contract=fast", "-Wall"]
# A file that includes vectors.h is compiled once for each of these, and numerics/native.py chooses at run time.
INSTRUCTION_SETS = {
    "x86_64": {"baseline": "x86_64", "avx2": "x86_64_v3", "avx512": "x86_64_v4"},
    "aarch64": {"baseline": "baseline"},
}


def this_platform() -> tuple[str, str]:
    """The compiler's target, and the wheel's tag."""
    machine = platform.machine()
    processor = "aarch64" if machine == "arm64" else machine
    if sys.platform == "darwin":
        return f"{processor}-macos.11.0", f"macosx_11_0_{machine}"
    if platform.libc_ver()[0] == "glibc":
        return f"{processor}-linux-gnu.2.17", f"manylinux_2_17_{machine}"
    return f"{processor}-linux-musl", f"musllinux_1_2_{machine}"


def build(package: Path, target: str, library: Path) -> None:
    sets = INSTRUCTION_SETS.get(target.partition("-")[0], {"baseline": "baseline"})
    compiler = [*COMPILER, "-target", target]
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        objects: list[Path] = []
        for source in sorted(package.rglob("*.c")):
            for name in sets if '"vectors.h"' in source.read_text("utf-8") else ["baseline"]:
                objects.append(Path(scratch, f"{len(objects)}.o"))
                options = [f"-mcpu={sets[name]}", f"-DINSTRUCTIONS={name}", f"-I{package / 'numerics'}"]
                subprocess.run([*compiler, *FLAGS, *options, "-c", source, "-o", objects[-1]], check=True)
        linked = Path(scratch, library.name)
        subprocess.run([*compiler, "-O3", "-shared", "-s", *objects, "-o", linked], check=True)
        linked.replace(library)  # writing over a library would crash the processes that have it open


class NativeLibrary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        target, tag = this_platform()
        build(self.root / PACKAGE, target, self.root / LIBRARY)
        build_data["artifacts"].append(f"/{LIBRARY}")
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")


if __name__ == "__main__":  # checks that the sources compile for other targets, such as aarch64-macos.11.0
    with tempfile.TemporaryDirectory() as folder:
        for other in sys.argv[1:]:
            build(PACKAGE, other, Path(folder, LIBRARY.name))
