"""Which functions have computed right numbers at which levels, from `cudnnshim selftest --json`.

`python3 -m symbols.coverage REPORT` takes a report into the file for its device.
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from .registry import DATA, format_levels, parse_levels, read_lines

Coverage = dict[str, set[int]]

# By the report's "device".
FILES = {"gpu": "gpu_checked.txt", "cpu_stand_in": "cpu_checked.txt"}
HEADING = "# Functions in the cases that passed on {}, by level. See docs/selftest.md.\n"
PLACES = {"gpu": "a GPU with cuDNN 9", "cpu_stand_in": "the CPU stand-in"}


def read_coverage(folder: Path, device: str) -> Coverage:
    coverage: Coverage = {}

    def take(line: str) -> None:
        levels, name = line.split()
        coverage[name] = parse_levels(levels)

    read_lines(folder / FILES[device], take)
    return coverage


def take_report(folder: Path, report: dict[str, Any]) -> None:
    """Replaces what is known of the levels that the report has on cuDNN 9."""
    levels = {cudnn["level"] for cudnn in report["cudnn"] if cudnn["version"].startswith("9.")}
    if report["result"] != "passed" or not levels:
        raise ValueError("only a run that passed on cuDNN 9 counts")
    device = report["device"]
    coverage = {name: known - levels for name, known in read_coverage(folder, device).items()}
    for row in report["rows"]:
        if row["level"] in levels and row["result"] == "passed":
            for name in row["functions"]:
                coverage.setdefault(name, set()).add(row["level"])
    lines = [f"{format_levels(at):<6} {name}\n" for name, at in sorted(coverage.items()) if at]
    text = HEADING.format(PLACES[device]) + "".join(lines)
    (folder / FILES[device]).write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m symbols.coverage")
    parser.add_argument("report", type=Path, help="the output of `cudnnshim selftest --json`")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of the registry")
    options = parser.parse_args()
    try:
        take_report(options.data, json.loads(options.report.read_bytes()))
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"error: {options.report}: {error}")


if __name__ == "__main__":
    main()
