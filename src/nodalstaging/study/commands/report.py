import argparse
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress, add_json_option, print_json
from nodalstaging.study.commands.options import add_study_folder
from nodalstaging.study.reports.study_report import write_study_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument("--out", type=Path, help="an HTML file or a folder (default: STUDY/report)")
    parser.add_argument(
        "--independent", action="store_true", help="take a patient's nodes as independent; intervals may be too narrow"
    )
    parser.add_argument("--manuscript", type=Path, metavar="FILE.docx", help="also write the short report for Word")
    parser.add_argument("--names", action="store_true", help="print IDs, names and header text in place of codes")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out or arguments.study / "report"
    manuscript, by_patient = arguments.manuscript, not arguments.independent
    report = write_study_report(arguments.study, out, TerminalProgress(), by_patient, manuscript, arguments.names)
    if arguments.json:
        print_json({"report": str(report), "manuscript": manuscript and str(manuscript)})
        return
    print(f"Report: {report}")
    if manuscript:
        print(f"Manuscript: {manuscript}")
