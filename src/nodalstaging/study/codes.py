"""A study's results with codes in place of whatever could name a patient or a person. The study keeps the key."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from nodalstaging.study.questions import QuestionKind, Reply
from nodalstaging.study.results import NodeOutcome, StudyResults

_SHORTEST_BARE_NAME = 4  # a shorter name, such as "1", is replaced only after "case" or "reader"
# The first release wrote the file name of the calibration's list into the model.
_LIST_NAME = re.compile(r"((?<=nodes of )|(?<= on )(?!\d+ nodes of )).+\.(csv|tsv|txt|xlsx|xlsm|ods)\b", re.IGNORECASE)


def with_codes(results: StudyResults) -> StudyResults:
    """Replace each case ID, patient, node name and person's name by its code, inside free text too."""
    cases = {case.id: case.code for case in results.cases} | {each.case: each.code for each in results.exclusions}
    readers = {reader.name: reader.code for reader in results.readers}
    everyone = {**results.absent_readers, **readers}
    labels = dict.fromkeys(case.patient for case in results.cases)
    patients = {label: f"P{number:03}" for number, label in enumerate(labels, start=1)}
    nodes = {node.id: node.code for node in (*results.nodes, *results.uncertain_nodes)}
    coded = _replacer({**results.other_names, **patients}, {**results.practice_codes, **cases}, everyone)
    texts = {question.key for question in results.protocol.questions if question.kind is QuestionKind.TEXT}

    def person(name: str) -> str:
        return readers.get(name) or results.other_names.get(name, "study staff")

    def replies(given: Mapping[str, Reply]) -> dict[str, Reply]:
        return {key: coded(str(reply)) if key in texts else reply for key, reply in given.items()}

    def node(outcome: NodeOutcome) -> NodeOutcome:
        return replace(outcome, id=outcome.code, case=cases[outcome.case], name=outcome.code)

    return replace(
        results,
        model=replace(
            results.model,
            calibration=_LIST_NAME.sub("the site's list", results.model.calibration),
            threshold_source=_LIST_NAME.sub("the site's list", results.model.threshold_source),
        ),
        readers=tuple(replace(each, name=each.code, survey=replies(each.survey)) for each in results.readers),
        cases=tuple(replace(case, id=case.code, patient=patients[case.patient]) for case in results.cases),
        nodes=tuple(map(node, results.nodes)),
        uncertain_nodes=tuple(map(node, results.uncertain_nodes)),
        reads=tuple(
            replace(read, reader=readers[read.reader], node=nodes[read.node], replies=replies(read.replies))
            for read in results.reads
        ),
        impressions=tuple(
            replace(each, reader=readers[each.reader], case=cases[each.case], replies=replies(each.replies))
            for each in results.impressions
        ),
        amendments=tuple(
            replace(
                each,
                reader=readers[each.reader],
                case=cases[each.case],
                node=each.node and nodes.get(each.node, f"a removed node of {cases[each.case]}"),
                reason=coded(each.reason),
                replies=replies(each.replies),
            )
            for each in results.amendments
        ),
        deviations=tuple(
            replace(each, by=person(each.by), change=coded(each.change), reason=coded(each.reason))
            for each in results.deviations
        ),
        exclusions=tuple(replace(each, case=each.code, reason=coded(each.reason)) for each in results.exclusions),
        looks=tuple(replace(each, by=person(each.by)) for each in results.looks),
        other_names={},
        practice_codes={},
        absent_readers={},
    )


def _replacer(others: Mapping[str, str], cases: Mapping[str, str], readers: Mapping[str, str]) -> Callable[[str], str]:
    """One pass over the text, so that a code is never taken for a name."""
    codes = {name: code for name, code in {**others, **cases, **readers}.items() if len(name) >= _SHORTEST_BARE_NAME}
    for word, named in (("case", cases), ("Case", cases), ("reader", readers), ("Reader", readers)):
        codes |= {f"{word} {name}": f"{word} {code}" for name, code in named.items()}
    by_key = {name.casefold(): code for name, code in codes.items()}
    # Such as "Li" or "AS". Only as they are spelt, or ordinary words would go too.
    short = {name: code for name, code in readers.items() if name.isalpha() and 1 < len(name) < _SHORTEST_BARE_NAME}
    patterns = {name: re.escape(name) for name in codes} | {name: f"(?-i:{name})" for name in short}
    names = "|".join(patterns[name] for name in sorted(patterns, key=len, reverse=True)) or "(?!)"
    codes |= short
    pattern = re.compile(rf"(?<![^\W_])(?:{names})(?![^\W_])", re.IGNORECASE)
    return lambda text: pattern.sub(lambda found: codes.get(found[0]) or by_key.get(found[0].casefold(), "…"), text)
