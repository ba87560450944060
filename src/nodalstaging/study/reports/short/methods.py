"""The Methods, in sentences that are true of this run."""

from nodalstaging import __version__
from nodalstaging.core.pages.article import Paragraph, Part
from nodalstaging.core.pages.cells import counted, listed
from nodalstaging.study.analysis.data import StudyData
from nodalstaging.study.analysis.findings import StudyFindings
from nodalstaging.study.analysis.flow import washouts_days
from nodalstaging.study.analysis_plan import PowerAssumptions
from nodalstaging.study.plan_text import assumptions_text, endpoint_text, population_text, success_text
from nodalstaging.study.planning import goal_text
from nodalstaging.study.protocol import Design, NodeMarker, Scale, Target

REFERENCES = (
    "Obuchowski NA, Rockette HE. Hypothesis testing of diagnostic accuracy for multiple readers and multiple tests: an "
    "ANOVA approach with dependent observations. Commun Stat Simul Comput 1995; 24: 285–308.",
    "Hillis SL. A comparison of denominator degrees of freedom methods for multiple observer ROC analysis. Stat Med "
    "2007; 26: 596–619.",
    "Hillis SL, Obuchowski NA, Berbaum KS. Power estimation for multireader ROC methods: an updated and unified "
    "approach. Acad Radiol 2011; 18: 129–142.",
    "Bossuyt PM, Reitsma JB, Bruns DE, et al. STARD 2015: an updated list of essential items for reporting diagnostic "
    "accuracy studies. BMJ 2015; 351: h5527.",
)
_DESIGNS = {
    Design.SEQUENTIAL: "Each scan was scored unaided and locked, then at once scored again with the model's result "
    "shown.",
    Design.UNAIDED_FIRST: "A reader scored and locked all scans unaided, then scored them again in the same order with "
    "the model's result shown.",
    Design.CROSSOVER: "In a crossover, each reader was to read every scan in two passes, once unaided and once "
    "with the model's result shown. About half of a reader's scans were aided in the first pass, and the rest in "
    "the second.",
    Design.UNAIDED: "Readers never saw the model's result.",
}


def methods(findings: StudyFindings) -> list[Part]:
    """Word the design, the blinding, the model and reference standard, the statistics and the sample size."""
    return [
        Paragraph(" ".join(_design(findings)), "Design."),
        Paragraph(" ".join(_blinding(findings)), "Blinding."),
        Paragraph(" ".join(_model_and_reference(findings)), "Model and reference standard."),
        Paragraph(" ".join(_statistics(findings.data)), "Statistical analysis."),
        Paragraph(" ".join(_sample_size(findings)), "Sample size."),
    ]


def uncertain_text(scale: Scale) -> str:
    """Word the scores that count as uncertain."""
    scores = scale.uncertain
    if len(scores) > 3 and scores == tuple(range(scores[0], scores[-1] + 1)):
        return f"{scores[0]} to {scores[-1]}"
    return ", ".join(map(str, scores)) or "none in this study"


def days_text(days: float) -> str:
    """Word a washout. It is rounded down, so that one which fell short never reads as met."""
    return "less than a day" if days < 1 else counted(int(days), "day")


def _design(findings: StudyFindings) -> list[str]:
    results, flow = findings.data.results, findings.flow
    protocol, scale = results.protocol, results.protocol.scale
    points = "; ".join(f"{score}, {words}" for score, words in scale.worded.items())
    kind = "a scale from 0 to 100" if scale.continuous else f"a {len(scale.scores)}-point scale"
    lines = [
        f"The study gave {counted(flow.scans, 'CT scan')} to {counted(flow.readers, 'reader')}, who scored each marked "
        f"lymph node for extranodal extension (ENE) on {kind} ({points}).",
        f"A score of {scale.positive_from} or more was a positive call.",
        _DESIGNS[protocol.design],
        "Each reader met the scans in a random order of their own"
        + (", drawn afresh for the second pass." if protocol.design is Design.CROSSOVER else "."),
    ]
    if protocol.assist_uncertain_only:
        lines.append(f"Only uncertain scores ({uncertain_text(scale)}) were assisted; the others stood.")
    if protocol.design is Design.CROSSOVER:
        days = f"{protocol.washout_days:g} {'day' if protocol.washout_days == 1 else 'days'}"
        lines.append(f"The protocol asked for a washout of {days}.")
        if washouts := washouts_days(findings.data):
            lines.append(f"The shortest time between a scan's two reads was {days_text(min(washouts.values()))}.")
    elif protocol.design is not Design.UNAIDED:
        lines.append("No washout was imposed.")
    if flow.practice_scans:
        lines.append(f"Reading began with {counted(flow.practice_scans, 'practice scan')}, not analysed.")
    return lines


def _blinding(findings: StudyFindings) -> list[str]:
    results = findings.data.results
    marked = "a neutral marker" if results.protocol.node_marker is NodeMarker.MARKER else "its outline"
    lines = [
        "Readers received the scans under codes, without the pathology of any analysed node and without one another's "
        f"answers. Each node was pointed out by {marked}."
    ]
    if reviewers := [reader.name for reader in results.readers if reader.reviewed_contours]:
        lines.append(f"{listed(reviewers)} had reviewed the contours, and so saw scans before reading them.")
    else:
        lines.append("No reader is recorded as having reviewed the contours before reading.")
    if unblinded := findings.flow.pairs_unblinded:
        lines.append(
            f"In {counted(unblinded, 'instance')}, a node was changed and scored again after its reader had seen the "
            "model's result. That reader's scores of that node were left out."
        )
    return lines


def _model_and_reference(findings: StudyFindings) -> list[str]:
    results, model = findings.data.results, findings.data.results.model
    output = "a probability of ENE" if model.calibrated else "an uncalibrated probability of ENE"
    lines = [
        f"The model ({model.name}) gave each node {output}, with a threshold of "
        f"{model.threshold:.3g} for a positive call. Its results were first frozen"
        + (f" on {results.frozen_at[:10]}." if results.frozen_at else "."),
        "The reference standard was pathology, in the nodes that could be matched to it with certainty.",
    ]
    if results.protocol.endpoint.target is Target.OVER_1_MM:
        lines.append(
            f"ENE of unknown extent ({counted(findings.flow.unknown_extent, 'node')}) counted as over 1 mm, and ENE of "
            "1 mm or less as negative."
        )
    return lines


def _statistics(data: StudyData) -> list[str]:
    protocol = data.results.protocol
    endpoint, plan = protocol.endpoint, protocol.analysis
    if data.clustered:
        jackknife = "a jackknife that leaves out one patient at a time, since a patient's nodes are not independent."
    else:
        why = "No patient had more than one node." if data.by_patient else "Nodes were taken as independent."
        jackknife = f"a jackknife that leaves out one node at a time. {why}"
    opening = "The co-primary endpoints were" if plan.co_primary else "The primary endpoint was the"
    return [
        f"{opening} {endpoint_text(endpoint, plan)}. Success means that {success_text(endpoint, plan)}.",
        f"The analysis took {population_text(protocol)}, at the first locked answer. No missing answer was imputed.",
        "Areas under the ROC curve (AUC) are empirical. Means over readers and their differences have t intervals by "
        "the method of Obuchowski and Rockette [1] with Hillis's degrees of freedom [2], which takes readers and cases "
        f"as random; covariances came from {jackknife}",
        "A continuous score has a larger empirical AUC than a short scale with the same skill, so for comparison with "
        "each reader the model's probabilities were cut into that reader's scale, with as many nodes at each point, "
        "and its sensitivity was also taken at that reader's specificity.",
        "The model's own sensitivity and specificity have Wilson's interval"
        + (" on the effective sample size." if data.clustered else "."),
        "Intervals are 95%, and tests are two-sided"
        + (", but for non-inferiority, one-sided at 0.025." if plan.margin or plan.specificity_margin else ".")
        + " Other results are exploratory, and none is adjusted for multiple testing.",
        f"The analysis was made with NodalStaging {__version__}.",
    ]


def _sample_size(findings: StudyFindings) -> list[str]:
    protocol, flow = findings.data.results.protocol, findings.flow
    if findings.power is None:
        return ["Fewer than two readers could be analysed, so no result holds for other readers."]
    endpoint, plan = protocol.endpoint, protocol.analysis
    stated = plan.power != PowerAssumptions()
    return [
        "Under the protocol's assumptions,"
        if stated
        else "The protocol kept the software's default assumptions for the sample size. Under those,",
        f"{len(flow.analysed_readers)} readers who each read {counted(flow.nodes, 'node')} give "
        f"{'over 99%' if findings.power > 0.99 else format(findings.power, '.0%')} power to show "
        f"{goal_text(endpoint, plan)} [3].",
        assumptions_text(endpoint, plan),
    ]
