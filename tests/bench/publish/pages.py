"""Markdown tables of rows, the pages that hold them, and all rows as CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from chart import draw
from results import Row, misses, with_published

WORST = 10
TYPES = "bool u8 i8 i16 i32 i64 f16 bf16 f32 f64 pixel int2 double2 long4".split()
BLOCK = re.compile(r"^(<!-- bench (\w+) ?([^\n]*?) ?-->\n).*?^(<!-- end -->)$", re.M | re.S)


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 2):.3g}"


def times(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return (
        f"{ratio:.2f}×" if 0.1 <= ratio < 10 else f"{ratio:.2g}×" if ratio < 1 else f"{ratio:,.0f}×"
    )


def table(columns: dict[str, list[str]]) -> str:
    """Leaves out the columns that are empty."""
    kept = [[heading, "---", *cells] for heading, cells in columns.items() if any(cells)]
    return "".join(f"| {' | '.join(line)} |\n" for line in zip(*kept, strict=True))


def columns_of(rows: list[Row], cells: dict[str, Callable[[Row], str]]) -> dict[str, list[str]]:
    named = {"Row": [f"`{row.case}`" for row in rows]}
    return named | {heading: [cell(row) for row in rows] for heading, cell in cells.items()}


def with_verdict(row: Row, text: str) -> str:
    """Bold for a miss. A row with no good answer shows no figure."""
    if not row.is_sound:
        return f"**{row.verdict}**"
    return f"**{text}**" if row.verdict == "missed" and text else text


def peer_of(row: Row) -> str:
    best = [f"{number(row.peer_us)} {row.peer}"] if row.peer else []
    return ", ".join(best + [f"no {name}" for name in row.missing_peers])


def as_list(rows: list[Row]) -> str:
    has_threads = any(row.all_threads_us for row in rows)
    cells: dict[str, Callable[[Row], str]] = {
        "Ours": lambda row: with_verdict(row, number(row.ours_us)),
        "Best peer": peer_of,
        "Speed-up": lambda row: times(row.speed_up),
        "One thread": lambda row: number(row.one_thread_us) if has_threads else "",
        "All threads": lambda row: number(row.all_threads_us),
        "Floor": lambda row: number(row.floor_us),
        "Target": lambda row: number(row.target_us),
    }
    return table(columns_of(rows, cells))


def as_figures(rows: list[Row]) -> str:
    columns = columns_of(rows, {"Ours": lambda row: with_verdict(row, number(row.ours_us))})
    columns["Best peer"] = [peer_of(row) for row in rows]
    for name in unique(name for row in rows for name in row.figures):
        columns[name] = [number(row.figures.get(name)) for row in rows]
    return table(columns)


def unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def grid_cell(row: Row | None) -> str:
    if row is None:
        return ""
    return with_verdict(
        row, number(row.ours_us) + (f" ({times(row.speed_up)})" if row.speed_up else "")
    )


def grid(rows: list[Row], headings: list[str]) -> str:
    """A column for each of the headings, which are parts of the rows' names."""
    lines: dict[str, dict[str, Row]] = {}
    for row in rows:
        parts = row.case.split("/")
        heading = next((part for part in parts if part in headings), "")
        job = "/".join(part for part in parts if part != heading)
        lines.setdefault(job, {})[heading] = row
    columns = {"Job": [f"`{job}`" for job in lines]}
    for name in ["", *headings]:
        columns[name or "Ours"] = [grid_cell(line.get(name)) for line in lines.values()]
    return table(columns)


def as_grid(rows: list[Row]) -> str:
    return grid(rows, TYPES)


def as_sizes(rows: list[Row]) -> str:
    return grid(rows, unique(row.case.split("/")[-1] for row in rows))


def as_run(rows: list[Row]) -> str:
    gpu = next((row.card for row in rows if row.card), "no GPU")
    runs = unique(f"{row.cores} cores, seed {row.seed}" for row in rows)
    versions: dict[str, list[str]] = {}
    for name, version in (pair for row in rows for pair in row.peer_versions.items()):
        if not name.startswith("uniqd"):
            versions.setdefault(name.split()[0], []).append(version)
    peers = "; ".join(
        f"{name} {max(seen, key=len).removeprefix(name).strip()}" for name, seen in versions.items()
    )
    targeted = [row for row in rows if row.verdict != "measured"]
    return table(
        {
            "This run": ["Machine", "Peers", "Met the target", "Took"],
            " ": [
                f"{gpu}, {'; '.join(runs)}",
                peers,
                f"{len(targeted) - len(misses(rows))} of {len(targeted)} rows",
                f"{sum(row.elapsed_s for row in rows):.0f} s",
            ],
        }
    )


def as_misses(rows: list[Row]) -> str:
    return as_list(misses(rows)[:WORST]) or "None.\n"


FORMS = {
    "run": as_run,
    "grid": as_grid,
    "sizes": as_sizes,
    "list": as_list,
    "figures": as_figures,
    "misses": as_misses,
}


def matching(rows: list[Row], pattern: str) -> list[Row]:
    return [row for row in rows if re.search(pattern, row.case)]


def fill(page: str, rows: list[Row]) -> str:
    def block(match: re.Match[str]) -> str:
        start, form, pattern, end = match.groups()
        chosen = matching(rows, pattern)
        if form not in FORMS or "<!-- bench" in match[0][len(start) :]:
            raise ValueError(f"{start.strip()} has an unknown form or no end")
        kept = sum(bool(row.published) for row in chosen)
        if not chosen or (kept == len(chosen) and form == "run"):
            return match[0]
        if kept and form == "run":
            raise ValueError(f"{start.strip()} has rows of two runs")
        return f"{start}\n{FORMS[form](chosen)}\n{end}"

    return BLOCK.sub(block, page)


def as_csv(rows: list[Row]) -> str:
    """Every row, rounded as in the tables. A row with no good answer has no time."""

    def plain(value: float | None) -> str:
        return number(value).replace(",", "")

    cells: dict[str, Callable[[Row], str]] = {
        "case": lambda row: row.case,
        "verdict": lambda row: row.verdict,
        "ours_us": lambda row: plain(row.ours_us) if row.is_sound else "",
        "peer": lambda row: row.peer or "",
        "peer_us": lambda row: plain(row.peer_us),
        "speed_up": lambda row: times(row.speed_up).replace(",", "").removesuffix("×"),
        "one_thread_us": lambda row: plain(row.one_thread_us),
        "all_threads_us": lambda row: plain(row.all_threads_us),
        "floor_us": lambda row: plain(row.floor_us),
        "target_us": lambda row: plain(row.target_us),
        "missing_peers": lambda row: ";".join(row.missing_peers),
        "figures": lambda row: ";".join(f"{name}={plain(x)}" for name, x in row.figures.items()),
    }
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(cells)
    writer.writerows([cell(row) for cell in cells.values()] for row in rows)
    return text.getvalue()


def publish(rows: list[Row], docs: Path) -> list[str]:
    """Writes nothing unless every page can be filled.

    Gives the markers that no row matches. Their blocks stay, as do their rows in the CSV.
    """
    pages = {page: page.read_text("utf-8") for page in sorted(docs.glob("*.md"))}
    texts = {page: fill(text, rows) for page, text in pages.items()}
    blocks = [block for text in pages.values() for block in BLOCK.finditer(text)]
    left = [block for block in blocks if not matching(rows, block[3])]
    csv_path = docs / "benchmarks.csv"
    if left and csv_path.exists():
        rows = with_published(rows, csv_path, "|".join(f"(?:{block[3]})" for block in left))
    texts[csv_path] = as_csv(rows)
    texts[docs / "benchmarks.svg"] = draw(rows)
    for path, text in texts.items():
        if not path.exists() or path.read_text("utf-8") != text:
            path.write_text(text, "utf-8")
    return [block[1].strip() for block in left]
