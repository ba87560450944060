"""A study's results with codes in place of whatever could name a patient or a person. The study keeps the key."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from nodalstaging.core.files.text import plain
from nodalstaging.study.questions import QuestionKind, Reply
from nodalstaging.study.results import Impression, NodeOutcome, NodeRead, StudyResults

_WORD = re.compile(r"[^\W\d_]{2,}")
# Words that stand in the names of people and files, and name nobody.
_NO_NAME = re.compile(
    r"drs?|prof|mrs?|ms|md|phd|reader|coordinator|annotator|simulated|sample|case|patient|scan|study|series|replaced"
    r"|ene|ece|hpv|ct|neck|head|left|right|contrast|node|the|and|of",
    re.IGNORECASE,
)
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
    named = {**results.other_names, **patients}, {**results.practice_codes, **cases}, everyone
    coded, without_parts = _replacer(*named), _part_remover([name for names in named for name in names])
    texts = {question.key for question in results.protocol.questions if question.kind is QuestionKind.TEXT}

    def typed(text: str) -> str:
        return without_parts(coded(text))

    def person(name: str) -> str:
        return readers.get(name) or results.other_names.get(name, "study staff")

    def replies(given: Mapping[str, Reply]) -> dict[str, Reply]:
        return {key: typed(str(reply)) if key in texts else reply for key, reply in given.items()}

    def node(outcome: NodeOutcome) -> NodeOutcome:
        return replace(outcome, id=outcome.code, case=cases[outcome.case], name=outcome.code)

    def read(given: NodeRead) -> NodeRead:
        return replace(given, reader=readers[given.reader], node=nodes[given.node], replies=replies(given.replies))

    def impression(given: Impression) -> Impression:
        return replace(given, reader=readers[given.reader], case=cases[given.case], replies=replies(given.replies))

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
        reads=tuple(map(read, results.reads)),
        impressions=tuple(map(impression, results.impressions)),
        unblinded_reads=tuple(map(read, results.unblinded_reads)),
        unblinded_impressions=tuple(map(impression, results.unblinded_impressions)),
        amendments=tuple(
            replace(
                each,
                reader=readers[each.reader],
                case=cases[each.case],
                node=each.node and nodes.get(each.node, f"a removed node of {cases[each.case]}"),
                reason=typed(each.reason),
                replies=replies(each.replies),
            )
            for each in results.amendments
        ),
        deviations=tuple(
            replace(each, by=person(each.by), change=coded(each.change), reason=typed(each.reason))
            for each in results.deviations
        ),
        exclusions=tuple(replace(each, case=each.code, reason=typed(each.reason)) for each in results.exclusions),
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


def _part_remover(names: Iterable[str]) -> Callable[[str], str]:
    """People write a surname alone. A short word goes only with a capital, or ordinary words would go too."""
    parts = {part for name in names for part in _WORD.findall(name) if not _NO_NAME.fullmatch(part)}
    long_parts = {plain(part) for part in parts if len(part) >= _SHORTEST_BARE_NAME}
    short_parts = {part for part in parts if not part.islower()} | {part.title() for part in parts if len(part) > 2}

    def removed(word: re.Match[str]) -> str:
        return "[name]" if plain(word[0]) in long_parts or word[0] in short_parts else word[0]

    return lambda text: _WORD.sub(removed, text)
