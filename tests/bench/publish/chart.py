"""An SVG chart of each row's speed-up over its best peer, in colours that suit any page."""

import math
import re
from html import escape

from results import Row

SMALL = r".*/\d{1,2}MiB$|.*KiB$"

# A row goes in the first band whose pattern fits the start of its name. They are drawn by number.
BANDS = [
    (6, "GPU, from host memory", r"gpu/from-"),
    (4, "GPU, arrays below 100 MiB", rf"gpu/({SMALL})"),
    (3, "GPU, distinct", r"gpu/distinct"),
    (2, "GPU, unique, select and copy", r"gpu/(unique/|unique_by|run_lengths|select|copy)"),
    (1, "GPU, count, find, equal and diff", r"gpu/"),
    (5, "GPU, small and shared jobs", r"small/|pass/|newcomer/|set/"),
    (8, "CPU, distinct", r"(cpu|caller)/distinct"),
    (9, "CPU, arrays below 100 MiB", rf"(cpu|caller)/({SMALL})"),
    (7, "CPU, large arrays", r"cpu/|caller/"),
    (10, "Each transport, small arrays", r"way/"),
    (11, "Python, NumPy arrays", r"python/numpy/"),
    (12, "Steps on device memory, from C", r"step/c/"),
    (13, "Steps in PyTorch and CuPy", r"step/"),
    (14, "uniqctl, whole commands", r"uniqctl/"),
    (15, "Text, frames and CSV files", r"table/"),
    (16, "Whole tasks", r"task/"),
]

WIDTH, LEFT, RIGHT, TOP, BAND_HEIGHT = 900, 240, 800, 64, 34
DECADES = 2  # on each side of 1; a row past them is drawn at the edge
INK, MET, MISSED = "#7d8590", "#2f81f7", "#db6d28"


def x_of(speed_up: float) -> float:
    decades = max(-DECADES, min(DECADES, math.log10(speed_up)))
    return LEFT + (RIGHT - LEFT) * (decades + DECADES) / (2 * DECADES)


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def dot(x: float, y: float, has_met: bool) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" class="{"met" if has_met else "missed"}"/>'


def sort_into_bands(rows: list[Row]) -> dict[str, list[Row]]:
    bands: dict[str, list[Row]] = {label: [] for _, label, _ in sorted(BANDS)}
    for row in rows:
        labels = [label for _, label, pattern in BANDS if re.match(pattern, row.case)]
        if labels and row.speed_up:
            bands[labels[0]].append(row)
    return {label: members for label, members in bands.items() if members}


def axis(bottom: int) -> list[str]:
    shapes = [
        f'<rect x="{LEFT}" y="{TOP}" width="{x_of(1) - LEFT:.0f}" height="{bottom - TOP}" '
        f'fill="{INK}" opacity=".12"/>',
        text(x_of(1) - 8, TOP - 8, "← slower than the best peer", "end"),
        text(x_of(1) + 8, TOP - 8, "faster →", "start"),
        text(WIDTH - 8, TOP - 8, "met target", "end"),
    ]
    for tick in (0.01, 0.1, 0.5, 1, 2, 10, 100):
        shapes += [
            f'<path d="M{x_of(tick):.0f} {TOP}V{bottom}" stroke="{INK}" '
            f'opacity="{1 if tick == 1 else 0.35}"/>',
            text(x_of(tick), bottom + 18, {0.01: "≤0.01×", 100: "≥100×"}.get(tick, f"{tick}×")),
        ]
    return shapes


def band(label: str, rows: list[Row], middle: float) -> list[str]:
    met = sum(row.verdict == "met" for row in rows)
    shapes = [
        text(LEFT - 12, middle + 4, label, "end"),
        text(WIDTH - 8, middle + 4, f"{met} of {len(rows)}", "end"),
    ]
    for i, row in enumerate(rows):
        spread = (i * 0.618 + 0.5) % 1 - 0.5  # so that equal speed-ups do not hide each other
        y = middle + spread * BAND_HEIGHT * 0.55
        shapes.append(dot(x_of(row.speed_up or 1), y, row.verdict == "met"))
    return shapes


def draw(rows: list[Row]) -> str:
    bands = sort_into_bands(rows)
    bottom = TOP + BAND_HEIGHT * len(bands)
    shapes = axis(bottom) + [
        dot(LEFT + 4, 20, True),
        text(LEFT + 14, 24, "a row that meets its target", "start"),
        dot(LEFT + 224, 20, False),
        text(LEFT + 234, 24, "a row that misses it", "start"),
    ]
    for i, (label, members) in enumerate(bands.items()):
        shapes += band(label, members, TOP + (i + 0.5) * BAND_HEIGHT)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}" '
            f'viewBox="0 0 {WIDTH} {bottom + 28}" role="img">',
            "<title>uniqd's speed-up over the best peer, for each row of the benchmark</title>",
            f"<style>text{{font:13px sans-serif;fill:{INK}}}.met{{fill:{MET};opacity:.75}}"
            f".missed{{fill:none;stroke:{MISSED};stroke-width:1.4}}</style>",
            *shapes,
            "</svg>\n",
        ]
    )
