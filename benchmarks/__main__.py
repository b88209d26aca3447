import argparse
from importlib import import_module

_SPEED = ["scoring", "throughput", "history", "checks", "large_pool", "replicas", "refusals"]
_VERDICTS = {True: "met", False: "MISSED", None: ""}

parser = argparse.ArgumentParser(
    prog="scripts/benchmark", description="Print a Markdown table of measurements."
)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(_SPEED)} (the default), or faults")
names = parser.parse_args().names or _SPEED
if unknown := set(names) - {*_SPEED, "faults"}:
    parser.error(f"there is no benchmark called {min(unknown)!r}")

print("| Work | Measured | Target | |\n| --- | --- | --- | --- |")
for name in names:
    for finding in import_module(f"benchmarks.{name}").run():
        print(
            f"| {finding.work} | {finding.figures} | {finding.target} | {_VERDICTS[finding.met]} |",
            flush=True,
        )
