"""Checks the structure that docs/architecture.md describes.

Folders depend one way, no modules form a cycle, and no two types share a tag. A module is a file
together with its header. It depends on what it includes or imports, and on the modules that define
the functions that it names.
"""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# Each part's folders, bottom first. A folder may use those before it, and the parts in USES.
LAYERS = {
    "proto": "include/uniqd util model wire net",
    "kernels": "backend passes expr cpu cuda/primitives cuda/precompiled cuda/jit cuda"
    " cuda/owned cuda/borrowed plan distinct text .",
    "daemon": "util config quota device memory store named peer sched rpc transport .",
    "client/lib": "transport memory job api",
    "client/files": "util arrays formats",
    "client/cli": "util table arrays formats usage output commands .",
    "client/python": "core uniqd",
}
USES = {
    "proto": "",
    "kernels": "proto",
    "daemon": "proto kernels",
    "client/lib": "proto kernels",
    "client/files": "proto client/lib",
    "client/cli": "proto kernels client/lib client/files",
    "client/python": "proto client/lib client/files",
}

ORDER = [Path(part, folder) for part, folders in LAYERS.items() for folder in folders.split()]
SUFFIXES = {".c", ".h", ".cu", ".cuh", ".py"}

COMMENT_OR_STRING = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.S
)
INCLUDE = re.compile(r'^#include "(.+)"', re.M)
IMPORT = re.compile(r"^\s*from (?:\.|uniqd\.)(\w+) import", re.M)
FUNCTION = re.compile(r"^(?=\w)(?!static|typedef|template|__)[^\n(=;]*?(\w+)\([^;{]*\) \{", re.M)
STATIC = re.compile(r"^static [^(=;]*?(\w+) ?[(=\[;]", re.M)
MENTION = re.compile(r"(?<![.>\w])(?<!struct )(?<!enum )(\w+_\w+|\w+(?=\())")
# C++'s member types are scoped, so a capitalised tag counts only at the start of a line.
TAG = re.compile(r"\b(?:struct|enum|union) ([a-z]\w*|(?<=\nstruct )\w+) \{")

Graph = dict[Path, set[Path]]


def module_of(file: Path) -> Path:
    return file.with_suffix("")


def without_comments(text: str) -> str:
    return COMMENT_OR_STRING.sub(" ", text)


def part_of(module: Path) -> str:
    return next(part for part in LAYERS if module.is_relative_to(part))


def may_use_part(user: Path, used: Path) -> bool:
    return part_of(used) in [part_of(user), *USES[part_of(user)].split()]


def dependencies(sources: dict[Path, str]) -> Graph:
    code = {file: without_comments(text) for file, text in sources.items() if file.suffix != ".py"}
    definers = defaultdict(set)
    for file, text in code.items():
        if file.suffix in (".c", ".cu"):
            for name in FUNCTION.findall(text):
                definers[name].add(module_of(file))
    graph: Graph = defaultdict(set)
    for file, text in sources.items():
        module = module_of(file)
        if file.suffix == ".py":
            graph[module] |= {file.parent / name for name in IMPORT.findall(text)}
            continue
        graph[module] |= {module_of(Path(n)) for n in INCLUDE.findall(text) if Path(n) in sources}
        # What a header declares is no call, but what its inline functions call is.
        body = code[file]
        if file.suffix == ".h":
            body = "\n".join(
                re.findall(r"^static inline .*?^\}|^static inline [^\n]*\}$", body, re.M | re.S)
            )
        for name in set(MENTION.findall(body)) - set(STATIC.findall(code[file])):
            if module not in definers[name]:
                graph[module] |= {m for m in definers[name] if may_use_part(module, m)}
    return {module: used - {module} for module, used in graph.items()}


def misplaced(graph: Graph) -> Iterator[str]:
    for folder in sorted({module.parent for module in graph} - set(ORDER)):
        yield f"{folder}/ is not in the order of layers"
    for module, used in sorted(graph.items()):
        for other in sorted(used):
            if module.parent in ORDER and other.parent in ORDER:
                is_above = ORDER.index(other.parent) > ORDER.index(module.parent)
                if is_above or not may_use_part(module, other):
                    yield f"{module} uses {other}, which is not below it"


def cycles(graph: Graph) -> Iterator[str]:
    rest = {module: set(used) for module, used in graph.items()}
    while True:
        try:
            graphlib.TopologicalSorter(rest).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
        yield "a cycle: " + " -> ".join(map(str, cycle))
        rest[cycle[0]].remove(cycle[1])


def shared_tags(sources: dict[Path, str]) -> Iterator[str]:
    places = defaultdict(list)
    for file, text in sources.items():
        if file.suffix != ".py":
            for tag in TAG.findall(without_comments(text)):
                places[tag].append(str(file))
    for tag, files in sorted(places.items()):
        if len(files) > 1:
            yield f"more than one type is called {tag}: {', '.join(files)}"


def main() -> int:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *LAYERS]
    files = map(Path, subprocess.check_output(command, text=True).splitlines())
    sources = {
        file: file.read_text() for file in files if file.suffix in SUFFIXES and file.exists()
    }
    graph = dependencies(sources)
    faults = [*misplaced(graph), *cycles(graph), *shared_tags(sources)]
    for fault in faults:
        print(f"layers: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
