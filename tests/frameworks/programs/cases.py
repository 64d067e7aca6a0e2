"""Runs a framework's cases on the mock driver, whose log shares the standard output."""

import re
import sys


def run_all(cases):
    """An argument chooses among them, as a regular expression."""
    for name, case in cases.items():
        if sys.argv[1:] and not re.search(sys.argv[1], name):
            continue
        try:
            case()
            outcome = "ok"
        except Exception as error:
            outcome = "failed: " + " ".join(str(error).split())[:300]
        print(f"case {name} {outcome}", flush=True)
