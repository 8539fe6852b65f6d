"""Turns the JSON lines of uniqd-bench into tables and a chart, and lists the misses, worst first.

With --docs it writes benchmarks.csv and benchmarks.svg in that folder, and fills in the pages
there what lies between a line such as one of these and a line `<!-- end -->`:

  <!-- bench run REGEX -->      the machine, the peers' versions and how many rows met the target
  <!-- bench grid REGEX -->     the rows that match, with a column for each type
  <!-- bench sizes REGEX -->    the same, with a column for each size
  <!-- bench list REGEX -->     the same, each on a line of its own
  <!-- bench figures REGEX -->  the same, with the figures of a scenario
  <!-- bench misses REGEX -->   the ten worst misses among them

A block that no row matches is named and left as it is, with its rows in the CSV and the chart.
With --keep, rows of an earlier run stay as they are in the CSV, the chart and the tables. Each run
needs a "bench run" table of its own.
"""

import argparse
import re
import signal
import sys
from pathlib import Path

from pages import publish, times
from results import Row, misses, read, with_published


def print_misses(rows: list[Row]) -> None:
    print(f"{'ours/target':>11} {'peer/ours':>9} {'ours/floor':>10}  case")
    for row in misses(rows):
        over_floor = row.ours_us / row.floor_us if row.ours_us and row.floor_us else None
        excess = times(row.excess) if row.is_sound else row.verdict
        print(f"{excess:>11} {times(row.speed_up):>9} {times(over_floor):>10}  {row.case}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path, help="a later row replaces one of its name")
    parser.add_argument("--docs", type=Path, metavar="FOLDER")
    parser.add_argument("--keep", metavar="REGEX", help="keep those rows of the folder's CSV")
    options = parser.parse_args()
    if options.keep and not options.docs:
        parser.error("--keep needs --docs")
    try:
        rows = read(options.files)
        if options.docs:
            csv = options.docs / "benchmarks.csv"
            all_rows = with_published(rows, csv, options.keep) if options.keep else rows
            for marker in publish(all_rows, options.docs):
                print(f"publish: no rows for {marker}, so it is left as it is", file=sys.stderr)
    except (OSError, ValueError, re.error) as error:
        sys.exit(f"publish: {error}")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # for head
    print_misses(rows)


if __name__ == "__main__":
    main()
