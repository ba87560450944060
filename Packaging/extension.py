"""Packs the extension for Slicer. It needs nothing but Python."""

import argparse
import re
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
# What each folder gives to the built extension, where they all lie side by side.
PARTS = {
    "src": ("nodalstaging",),
    "ENEScreen": ("ENEScreen.py", "ENEScreenLib", "Resources"),
    "HALHomer": ("HALHomer.py", "HALHomerLib", "Resources"),
}


def shipped_files(part: str) -> list[str]:
    """Relative to the part's folder."""
    folder = CHECKOUT / part
    found = (path for name in PARTS[part] for path in (folder / name, *(folder / name).rglob("*")) if path.is_file())
    names = (path.relative_to(folder).as_posix() for path in found)
    return sorted(name for name in names if not re.search(r"(^|/)(\.|__pycache__/)", name))


def current_cmake_lists(part: str) -> str:
    """The part's CMakeLists.txt, listing the files that are on disk."""
    text = (CHECKOUT / part / "CMakeLists.txt").read_text(encoding="utf-8")
    for variable, scripts in (("MODULE_PYTHON_SCRIPTS", True), ("MODULE_PYTHON_RESOURCES", False)):
        lines = "".join(f"  {name}\n" for name in shipped_files(part) if name.endswith(".py") == scripts)
        text = re.sub(rf"set\({variable}\n[^)]*\)", f"set({variable}\n{lines}  )", text)
    return text


def write_zip(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{path.name}")
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for part in PARTS:
            for name in shipped_files(part):
                archive.write(CHECKOUT / part / name, f"NodalStaging/{name}")
        manual = ("LICENSE", "CITATION.cff", "README.md", "docs/*.md", "Resources/Screenshots/*.png")
        for document in (found for pattern in manual for found in sorted(CHECKOUT.glob(pattern))):
            archive.write(document, f"NodalStaging/{document.relative_to(CHECKOUT).as_posix()}")
    draft.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("lists", help="bring the CMake file lists up to date")
    make_zip = commands.add_parser("zip", help="make a zip that can be added to Slicer without building")
    make_zip.add_argument("--out", type=Path, default=CHECKOUT / "dist" / "NodalStaging.zip")
    arguments = parser.parse_args()
    if arguments.command == "zip":
        write_zip(arguments.out)
        print(arguments.out)
    else:
        for part in PARTS:
            (CHECKOUT / part / "CMakeLists.txt").write_text(current_cmake_lists(part), encoding="utf-8")


if __name__ == "__main__":
    main()
