"""The rows that uniqd-bench writes as JSON lines."""

import json
import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any


@dataclass
class Row:
    case: str
    ours_us: float | None
    peer: str | None
    peer_us: float | None
    floor_us: float | None
    target_us: float | None
    one_thread_us: float | None
    all_threads_us: float | None
    verdict: str
    peers: list[dict[str, Any]]
    figures: dict[str, float]
    elapsed_s: float
    card: str | None
    cores: int
    seed: str

    @property
    def is_sound(self) -> bool:
        return self.verdict not in ("WRONG", "FAILED")

    @property
    def speed_up(self) -> float | None:
        return (
            self.peer_us / self.ours_us if self.is_sound and self.peer_us and self.ours_us else None
        )

    @property
    def excess(self) -> float:
        """Our time over the target's. A scenario may miss by another measure than time."""
        if not self.is_sound:
            return math.inf
        return self.ours_us / self.target_us if self.ours_us and self.target_us else 1

    @property
    def missing_peers(self) -> list[str]:
        return [peer["name"] for peer in self.peers if peer["us"] is None]

    @property
    def peer_versions(self) -> dict[str, str]:
        return {peer["name"]: peer["version"] for peer in self.peers if peer.get("version")}


def read(paths: list[Path]) -> list[Row]:
    """A later row takes the place of an earlier one of its name."""
    rows: dict[str, Row] = {}
    for path in paths:
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            try:
                members = json.loads(line)
                rows[members["case"]] = Row(*(members[field.name] for field in fields(Row)))
            except (ValueError, KeyError, TypeError):
                raise ValueError(f"line {number} of {path} is not a row") from None
    if not rows:
        raise ValueError("there are no rows")
    return list(rows.values())


def misses(rows: list[Row]) -> list[Row]:
    """Worst first, which wrong answers and failures are."""
    missed = [row for row in rows if row.verdict not in ("met", "measured")]
    return sorted(missed, key=lambda row: -row.excess)
