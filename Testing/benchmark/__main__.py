"""Times the product beside its alternatives and prints Markdown tables: python Testing/benchmark [PART ...]"""

import argparse
import importlib
import os
import platform
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
PARTS = sorted(path.stem for path in FOLDER.glob("*.py") if "\ndef run(" in path.read_text(encoding="utf-8"))


def amount(value, unit):
    return f"{value * 1000:.3g} ms" if unit == "s" and value < 0.9995 else f"{value:.3g} {unit}".strip()


def table_row(figure):
    ratio = figure.baseline_value and figure.baseline_value / figure.value
    targets = []
    if figure.at_most is not None:
        targets.append((f"at most {amount(figure.at_most, figure.unit)}", figure.value <= figure.at_most))
    if figure.at_least_times is not None:
        targets.append((f"{figure.at_least_times:g}x", ratio >= figure.at_least_times))
    cells = (
        figure.what,
        amount(figure.value, figure.unit),
        f"{figure.baseline}: {amount(figure.baseline_value, figure.unit)}" if ratio else "",
        f"{ratio:.1f}x" if ratio else "",
        ", ".join(text if met else f"**{text}: missed**" for text, met in targets),
    )
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or PARTS
    sys.path[0] = str(FOLDER.parent)
    print(f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}")
    for part in parts:
        figures = importlib.import_module(f"benchmark.{part}").run()
        print(f"\n### {part.replace('_', ' ').capitalize()}\n\n| What | Ours | Alternative | Ratio | Target |")
        print("|---|---|---|---|---|", *map(table_row, figures), sep="\n", flush=True)


if __name__ == "__main__":
    main()
