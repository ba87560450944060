"""Seeded study results of any size, with no images behind them."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.protocol import Condition, Design, Protocol
from nodalstaging.study.results import (
    CaseResult,
    Exclusion,
    FrozenModel,
    Impression,
    NodeOutcome,
    NodeRead,
    ReaderProgress,
    StudyResults,
)

MODEL = FrozenModel("Test model", "ab" * 32, "simulated", False, True, "temperature 1.5", 0.3, "set for the test")
MAKERS = ("GE MEDICAL SYSTEMS", "SIEMENS", "Siemens Healthineers", "Philips", None)


def node(number, case, pathology=Pathology.BENIGN, p_ene=0.1, short_axis_mm=12.0, extent_mm=None):
    raw = float(expit(1.5 * np.log(p_ene / (1 - p_ene))))
    prediction = NodeResult(p_ene=p_ene, p_ene_raw=raw, p_metastasis=0.5, ene_call=p_ene > MODEL.threshold)
    return NodeOutcome(
        f"n{number}",
        case,
        f"Node {number}",
        "IIA",
        pathology,
        extent_mm,
        short_axis_mm,
        1.3 * short_axis_mm,
        1.0,
        prediction,
    )


def results_of(nodes, unaided, aided=None, protocol=None, cases=None):
    """`unaided` and `aided` map each reader to a score for each node. An impression is the scan's highest score."""
    protocol = protocol or Protocol("Test study")
    scans = list(dict.fromkeys(one.case for one in nodes))
    with_ene = {one.case for one in nodes if one.pathology is Pathology.ENE}
    cases = cases or [CaseResult(scan, scan, scan in with_ene, "SIEMENS", 2.5, 0.5) for scan in scans]
    conditions = {Condition.UNAIDED: unaided}
    if protocol.design is not Design.UNAIDED:
        conditions[Condition.AIDED] = aided or unaided
    random, reads, impressions = np.random.default_rng(0), [], []
    for reader in unaided:
        order = dict(zip(scans, (random.permutation(len(scans)) + 1).tolist(), strict=True))
        for condition, scores in conditions.items():
            shown, highest = condition is Condition.AIDED, {}
            for one, score in zip(nodes, scores[reader], strict=True):
                seconds = random.gamma(4, 1 if shown else 5)
                reads.append(
                    NodeRead(reader, one.id, condition, score, order[one.case], seconds, assistance_shown=shown)
                )
                highest[one.case] = max(highest.get(one.case, 1), score or 1)
            impressions += [
                Impression(reader, scan, condition, top, order[scan], 40.0) for scan, top in highest.items()
            ]
    planned = len(scans) * len(conditions)
    readers = tuple(ReaderProgress(reader, planned, planned) for reader in unaided)
    return StudyResults(protocol, MODEL, readers, tuple(cases), tuple(nodes), tuple(reads), tuple(impressions))


def simulated_results(scans=178, nodes=313, readers=4, protocol=None, seed=1):
    """The defaults are the size of the study of Kann et al."""
    random = np.random.default_rng(seed)
    scan_of = np.sort(np.r_[np.arange(scans), random.integers(scans, size=nodes - scans)])
    kind = random.choice(3, nodes, p=(0.35, 0.42, 0.23))
    sizes = np.array([7, 19, 24])[kind] * random.lognormal(0, 0.28, nodes)
    look = np.array([-1.0, 0.0, 1.2])[kind] + random.normal(0, 0.5, scans)[scan_of] + random.normal(0, 0.5, nodes)
    p_ene = expit(1.4 * look - 1.4 + random.normal(0, 0.6, nodes))
    extents = random.choice([0.5, 1.0, 2.0, 4.0, None], nodes)
    made = [
        node(n, f"S{scan_of[n]:04}", list(Pathology)[kind[n]], p_ene[n], sizes[n], extents[n] if kind[n] == 2 else None)
        for n in range(nodes)
    ]
    with_ene = set(scan_of[kind == 2].tolist())
    cases = [
        CaseResult(
            f"S{n:04}",
            f"P{n:04}",
            n in with_ene,
            random.choice(MAKERS),
            random.choice([1.25, 2.5, 3.0]),
            random.uniform(0.4, 0.7),
        )
        for n in range(scans)
    ]
    unaided, aided = {}, {}
    for reader in range(readers):
        seen = look + random.normal(random.normal(0, 0.3), 1.0, nodes)
        helped = seen + random.uniform(0.2, 0.9) * np.where(p_ene > MODEL.threshold, 1, -1)
        for scores, belief in ((unaided, seen), (aided, helped)):
            scores[f"R{reader + 1}"] = (np.digitize(belief, (-0.6, 0.6, 1.6)) + 1).tolist()
    return results_of(made, unaided, aided, protocol, cases)


def eventful_results(scans=178, nodes=313, protocol=None):
    """Six readers: R4 misses one scan, R5 drops out halfway, R6 is withdrawn early, and some reads are unassessable."""
    whole, random = simulated_results(scans, nodes, 6, protocol), np.random.default_rng(2)
    done = {"R1": scans, "R2": scans, "R3": scans, "R4": scans - 1, "R5": scans // 2, "R6": scans // 4}
    crossover, conditions = whole.protocol.design is Design.CROSSOVER, len({read.condition for read in whole.reads})

    def happened(read):
        second_pass = crossover and (read.order % 2 == 0) == (read.condition is Condition.AIDED)
        return replace(read, score=None if random.random() < 0.02 else read.score, session=1 + second_pass)

    def described(case):
        stage, arm = random.choice(["T1", "T2", "t2", ""], p=(0.45, 0.4, 0.1, 0.05)), random.choice(["A", "B", "C"])
        return replace(case, attributes={"Age": str(random.integers(40, 80)), "T stage": stage, "Arm": arm})

    return replace(
        whole,
        readers=tuple(
            ReaderProgress(
                name,
                conditions * count,
                conditions * scans,
                withdrawn=name == "R6",
                washout_days=(30.5 if name != "R2" else 9.2) if crossover else None,
                reviewed_contours=12 * (name == "R1"),
            )
            for name, count in done.items()
        ),
        cases=tuple(map(described, whole.cases)),
        reads=tuple(happened(read) for read in whole.reads if read.order <= done[read.reader]),
        impressions=tuple(one for one in whole.impressions if one.order <= done[one.reader]),
        uncertain_nodes=(node(nodes, "S0001", None, short_axis_mm=5),),
        exclusions=(Exclusion("S9999", "No contrast"),),
        practice_cases=2,
    )
