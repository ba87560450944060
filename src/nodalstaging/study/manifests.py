"""What of a study goes into a reader's pack, and so all that a reader can ever learn from it."""

from collections.abc import Sequence
from dataclasses import replace

from nodalstaging.core.errors import InputError
from nodalstaging.study.analysis_plan import AnalysisPlan
from nodalstaging.study.case import Case
from nodalstaging.study.pack import PREVIEW, Manifest, PackedNode, Purpose
from nodalstaging.study.plan import Step, plan_steps, shuffled
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.record import Study
from nodalstaging.study.results import FrozenModel

_PREVIEW_SCANS = 3


def manifest_for(study: Study, reader: str, purpose: Purpose) -> Manifest:
    """Describe a reader's pack as it should be today."""
    study.check_open()
    cases = [case for case in study.included if case.contours]
    if purpose is Purpose.READING:
        manifest = _for_reading(study, reader, cases, study.steps_of(reader), study.frozen_model())
        return replace(manifest, released=reader in study.released)
    if study.frozen_at:
        raise InputError("The contours are frozen, so the review round is over. Pack the study for reading.")
    if not cases:
        raise InputError("No case has a contour to review. Annotate the cases first.")
    order = shuffled((case.code for case in cases), f"{study.seed}/{reader}/review")
    return _blind(study, reader, purpose, cases, [Step(code, Condition.UNAIDED) for code in order])


def preview_manifest(study: Study, codes: Sequence[str]) -> Manifest:
    """Describe a pack of a few scans that belongs to no study. Before the freeze it has only unaided steps."""
    ready = [case for case in study.included if case.contours]
    practice, scored = ([case for case in ready if case.practice is wanted] for wanted in (True, False))
    cases = [case for case in ready if case.code in codes] if codes else [*practice[:1], *scored][:_PREVIEW_SCANS]
    if not cases:
        raise InputError("No case has a contour to show. Annotate the cases first.")
    model = study.model if all(case.is_frozen for case in cases) else None
    design = study.protocol.design if model else Design.UNAIDED
    practice_codes, scored_codes = ([case.code for case in cases if case.practice is each] for each in (True, False))
    steps = plan_steps(design, scored_codes, practice_codes, study.seed, set(scored_codes[::2]))
    manifest = _for_reading(study, PREVIEW, cases, steps, model)
    protocol = manifest.protocol if model else replace(manifest.protocol, design=design, assist_uncertain_only=False)
    return replace(manifest, study=PREVIEW, protocol=protocol, released=True)


def _blind(study: Study, reader: str, purpose: Purpose, cases: Sequence[Case], steps: Sequence[Step]) -> Manifest:
    def packed(case: Case) -> tuple[PackedNode, ...]:
        if not study.protocol.show_axes:
            return tuple(PackedNode(node.id, node.mask) for node in case.contours)
        return tuple(PackedNode(node.id, node.mask, node.short_axis_mm, node.long_axis_mm) for node in case.contours)

    # By code: the spreadsheet's order may follow the pathology.
    nodes = {case.code: packed(case) for case in sorted(cases, key=lambda case: case.code)}
    # The plan holds the expected share of ENE.
    protocol = replace(study.protocol, analysis=AnalysisPlan())
    return Manifest(study.id, reader, purpose, protocol, None, tuple(steps), nodes, {})


def _for_reading(
    study: Study, reader: str, cases: Sequence[Case], steps: Sequence[Step], model: FrozenModel | None
) -> Manifest:
    cases = sorted(cases, key=lambda case: case.code)
    keys = {case.code: case.frozen.key if model and case.frozen else "" for case in cases}
    earlier = sorted(study.results.keys() - keys.values())
    return replace(
        _blind(study, reader, Purpose.READING, cases, steps),
        model=model and _without_provenance(model),
        frozen_keys=keys,
        contexts={case.code: case.context for case in cases if case.context},
        practice_truth={
            case.code: {node.id: case.truth[node.id] for node in case.contours if node.id in case.truth}
            for case in cases
            if case.practice
        },
        model_accuracy=model.accuracy if model and study.protocol.design is not Design.UNAIDED else "",
        earlier_digests={key: study.results[key].digest_by_node for key in earlier},
    )


def _without_provenance(model: FrozenModel) -> FrozenModel:
    """A model's own words can name the files that it was made and calibrated from."""
    calibration = "calibrated" if model.calibrated else "uncalibrated"
    return replace(model, name="The model", origin="", calibration=calibration, threshold_source="", accuracy="")
