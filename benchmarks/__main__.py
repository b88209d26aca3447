import argparse
from importlib import import_module
from pathlib import Path

_SPEED = [
    "scoring",
    "metrics",
    "throughput",
    "history",
    "checks",
    "course",
    "pages",
    "watching",
    "large_pool",
    "creating",
    "replicas",
    "refusals",
    "holdout",
    "compare",
    "models",
]
_SLOW = ["conversions", "deadline", "faults"]
_PAGE = Path(__file__).parent.parent / "docs/reference/performance.md"
_VERDICTS = {True: "met", False: "MISSED", None: ""}

parser = argparse.ArgumentParser(
    prog="scripts/benchmark", description="Print a Markdown table of measurements."
)
parser.add_argument(
    "names", nargs="*", metavar="NAME", help=f"{', '.join(_SPEED)} (the default), {' or '.join(_SLOW)}"
)
parser.add_argument(
    "--write", action="store_true", help="Also put the figures into docs/reference/performance.md."
)
arguments = parser.parse_args()
names = arguments.names or _SPEED
if unknown := set(names) - {*_SPEED, *_SLOW}:
    parser.error(f"there is no benchmark called {min(unknown)!r}")

print("| Work | Measured | Target | |\n| --- | --- | --- | --- |")
for name in names:
    rows = ["| Work | Measured |", "| --- | --- |"]
    for finding in import_module(f"benchmarks.{name}").run():
        rows.append(f"| {finding.work} | {finding.figures} |")
        print(f"{rows[-1]} {finding.target} | {_VERDICTS[finding.met]} |", flush=True)
    if arguments.write:
        before, start, rest = _PAGE.read_text().partition(f"<!-- scripts/benchmark {name} --write -->\n")
        _, end, after = rest.partition("<!-- end -->")
        if not end:
            parser.error(f"{_PAGE.name} has no place for {name}")
        _PAGE.write_text("".join([before, start, *(f"{row}\n" for row in rows), end, after]))
