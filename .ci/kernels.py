"""Compiles the CUDA kernels for every supported GPU, most of which no test here can run on.

It fails if a kernel calls one of the driver's fallback routines, or if the main kernels spill more
registers than spills.csv allows. --accept rewrites that file.
"""

import csv
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "kernels/cuda/precompiled"
BUDGETS = Path(__file__).with_name("spills.csv")
MAIN_KERNELS = ("closeness", "compact", "errors", "persistent", "reduce")
#: For a kernel that calls such a routine, the driver takes gigabytes of the GPU.
FALLBACK = re.compile(rb"__cuda_syscall\w*")


class Spills(NamedTuple):
    source: str
    architecture: int
    kernels: int  #: that spill at all
    most_bytes: int


def architectures() -> list[int]:
    text = (ROOT / "kernels/cuda/architectures.cmake").read_text()
    return [int(number) for number in re.findall(r"set\(supported (.*)\)", text)[0].split()]


def compile_for(nvcc: str, source: str, architecture: int) -> tuple[Spills, list[str]]:
    """Gives the faults too."""
    with tempfile.NamedTemporaryFile() as cubin:
        command = [nvcc, "-std=c++17", f"-arch=sm_{architecture}", "-cubin", "-Xptxas=-v"]
        command += ["-Werror=all-warnings", f"-I{ROOT}", f"-I{ROOT}/proto/include", "-DNDEBUG"]
        command += ["-o", cubin.name, str(SOURCES / f"{source}.cu")]
        compiled = subprocess.run(command, capture_output=True, text=True, check=False)
        routines = set(FALLBACK.findall(Path(cubin.name).read_bytes()))
    faults = [f"calls {routine.decode()}" for routine in routines]
    faults += [f"does not compile:\n{compiled.stderr}"] * bool(compiled.returncode)
    spilled = [int(size) for size in re.findall(r"([1-9]\d*) bytes spill stores", compiled.stderr)]
    return Spills(source, architecture, len(spilled), max(spilled, default=0)), faults


def read_budgets() -> dict[tuple[str, int], Spills]:
    _, *rows = csv.reader(BUDGETS.read_text().splitlines())
    return {(row[0], int(row[1])): Spills(row[0], *map(int, row[1:])) for row in rows}


def main() -> int:
    nvcc, accepts = sys.argv[1], sys.argv[2:] == ["--accept"]
    sources = sorted(path.stem for path in SOURCES.glob("*.cu"))
    jobs = [(source, architecture) for source in sources for architecture in architectures()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda job: compile_for(nvcc, *job), jobs))
    if accepts:
        rows = [Spills._fields, *(spills for spills, _ in results if spills.source in MAIN_KERNELS)]
        BUDGETS.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    budgets = read_budgets()
    for spills, faults in results:
        budget = budgets.get(spills[:2], spills._replace(kernels=0, most_bytes=0))
        has_grown = spills.kernels > budget.kernels or spills.most_bytes > budget.most_bytes
        if has_grown and spills.source in MAIN_KERNELS:
            faults.append(
                f"has {spills.kernels} kernels that spill up to {spills.most_bytes} bytes; "
                f"{BUDGETS.name} allows {budget.kernels} and {budget.most_bytes}"
            )
        for fault in faults:
            print(f"kernels: {spills.source}.cu for sm_{spills.architecture} {fault}")
    return any(faults for _, faults in results)


if __name__ == "__main__":
    sys.exit(main())
