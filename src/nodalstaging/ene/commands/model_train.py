import argparse
import importlib.util
from dataclasses import asdict
from pathlib import Path

from nodalstaging.core.commands.options import add_device_option
from nodalstaging.core.commands.output import TerminalProgress, add_json_option, print_json
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.ene.commands.cohort_options import add_cohort_options, chosen_cohort
from nodalstaging.ene.dualnet.model_file import read_model
from nodalstaging.ene.training.protocol import TrainingSettings
from nodalstaging.samples.cohort import FIRST_TRAINING_SEED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    usual = TrainingSettings()
    add_cohort_options(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL.onnx")
    parser.add_argument("--work", type=Path, metavar="DIR", help="for the cache, checkpoint and report: MODEL_training")
    parser.add_argument("--width", type=float, help="scales the channels; 1 is the published network")
    parser.add_argument("--hpv", action="store_true", help="add the HPV/p16 input, from the manifest's column hpv")
    parser.add_argument("--from", dest="start", type=Path, metavar="MODEL.onnx", help="start from this model's weights")
    parser.add_argument("--epochs", type=int, default=usual.most_epochs, help="at most this many (%(default)s)")
    parser.add_argument("--batch-size", type=int, default=usual.batch_size, help="nodes in a step (%(default)s)")
    alone = "hide SmallNet from this share of training nodes, so that BoxNet, which gives the heat map, must learn too"
    parser.add_argument("--box-alone", type=float, default=usual.box_alone, metavar="SHARE", help=alone)
    parser.add_argument("--seed", type=int, default=usual.seed, help="of the split, the weights and the augmentation")
    parser.add_argument("--name", help="the name shown beside every result; by default the file's")
    parser.add_argument("--licence", help="of the new weights; those that start from a model keep its licence")
    add_device_option(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    if importlib.util.find_spec("torch") is None:
        raise InputError("Training needs PyTorch. Install it with: pip install torch")
    from nodalstaging.ene.reports.training import write_training_report
    from nodalstaging.ene.training.run import train_model

    out = arguments.out
    steps = arguments.seed, arguments.epochs, arguments.batch_size
    settings = TrainingSettings(arguments.width, arguments.hpv, *steps, arguments.device, arguments.box_alone)
    start = read_model(arguments.start) if arguments.start else None
    cohort = chosen_cohort(arguments, arguments.hpv or bool(start and start.card.uses_hpv), FIRST_TRAINING_SEED)
    refuse_overwriting(out, [*cohort.files, *filter(None, [arguments.start])])
    work = arguments.work or out.with_name(f"{out.stem}_training")
    trained = train_model(
        cohort,
        out,
        work,
        settings,
        start=start,
        name=arguments.name,
        licence=arguments.licence,
        progress=TerminalProgress(),
    )
    report = write_training_report(trained, work)
    if arguments.json:
        history = [asdict(epoch) for epoch in trained.history]
        print_json(
            {"model": trained.card.describe(), "device": trained.device, "epochs": history, "report": str(report)}
        )
    else:
        print(*trained.summary, f"Wrote {out} and {report}", sep="\n")
