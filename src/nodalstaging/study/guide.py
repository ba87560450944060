"""What a reader is told: the briefing on which a pack opens, and the one-page guide that goes into it."""

from collections.abc import Iterable, Sequence
from html import escape

from nodalstaging.study.answer_keys import AnswerKeys
from nodalstaging.study.protocol import Design, NodeMarker, Protocol

_DESIGNS = {
    Design.SEQUENTIAL: "You read each scan unaided, and then at once again with the model's result.",
    Design.UNAIDED_FIRST: "You read every scan unaided, and then every scan again with the model's result.",
    Design.CROSSOVER: "You read every scan twice, once with the model's result, and a washout parts the two passes.",
    Design.UNAIDED: "You read each scan once, and see no model.",
}
_VIEWER_KEYS = (
    ("Left drag", "window and level"),
    ("Right drag", "zoom"),
    ("Middle drag", "pan"),
    ("Wheel, arrows", "scroll"),
    ("F5 to F8", "soft, narrow, bone, lung"),
    ("J, then drag", "ruler"),
    ("Space", "one large view"),
)
_REVIEW_KEYS = (("Enter", "confirm the contour"), ("B", "back"), ("G", "draw across the node"), ("Ctrl+Z", "undo"))
_REVIEW_TASK = (
    "You check the contour of each node, before any reading. If it is right, confirm it. "
    "If not, draw across the node or edit the contour, and confirm that."
)
_OPENING = (
    "In 3D Slicer with the NodalStaging extension, open the module ENEScreen. On its Read tab, press "
    '"Open pack…" and choose the folder that holds this page. On a later day, press "Continue".'
)
_RETURNING = (
    "Each answer is saved in this folder as you give it, so you can stop at any time. When you finish, or when the "
    'coordinator asks, press "Save answers file…" and send that one file back.'
)


def briefing(protocol: Protocol, model_accuracy: str = "") -> str:
    """Write the coordinator's instructions, the task, the model's accuracy and the keys, as a piece of HTML."""
    scale = protocol.scale
    task = (
        f"Score each node for extranodal extension (ENE), then the whole scan, and lock. A score of "
        f"{scale.positive_from} or more counts as positive. {_DESIGNS[protocol.design]}"
    )
    if protocol.assist_uncertain_only:
        task += " The model is shown only for the nodes that you were unsure of."
    accuracy = "" if protocol.design is Design.UNAIDED else model_accuracy
    sections = ("From the coordinator", protocol.instructions), ("Your task", task), ("The model's accuracy", accuracy)
    return _sections(sections) + _key_table([*_reading_keys(protocol), *_VIEWER_KEYS])


def reader_guide(protocol: Protocol, reviewing: bool = False, model_accuracy: str = "") -> str:
    """Write the guide for a reading pack or a review pack, as one page of HTML."""
    review = _sections([("Your task", _REVIEW_TASK)]) + _key_table([*_REVIEW_KEYS, *_VIEWER_KEYS])
    locking = (
        "Until the lock you can go back and answer again. After it, a correction is an amendment with a reason, and "
        "your first answer is the one analysed. The clock stops when you pause, "
        "and after two minutes without mouse or key."
    )
    scores = "" if reviewing else "; ".join(f"{point}, {words}" for point, words in protocol.scale.worded.items())
    closing = (
        ("The scores", scores and f"{scores}."),
        ("Corrections and breaks", "" if reviewing else locking),
        ("Sending your answers", _RETURNING),
    )
    title = escape(protocol.title)
    return (
        f'<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>{title}</title><style>'
        "body { font: 11pt/1.4 sans-serif; max-width: 46em; margin: 2em auto; padding: 0 1em; }"
        f"</style></head><body><h1>{title}: the reader's guide</h1>{_sections([('Opening', _OPENING)])}"
        f"{review if reviewing else briefing(protocol, model_accuracy)}{_sections(closing)}</body></html>"
    )


def _reading_keys(protocol: Protocol) -> list[tuple[str, str]]:
    keys, scale, aided = AnswerKeys(protocol), protocol.scale, protocol.design is not Design.UNAIDED
    listed = [("0 to 100, Enter" if scale.continuous else f"1 to {scale.scores[-1]}", "score")]
    if protocol.cannot_assess:
        listed.append((keys.cannot_assess, "cannot assess"))
    for question in protocol.questions:
        if letters := keys.of_options.get(question.key):
            listed.append(("".join(letters), question.text))
        elif key := keys.of_question.get(question.key):
            listed.append((f"{key}, then {'a digit' if question.has_options else 'type'}", question.text))
    if aided and protocol.design is not Design.CROSSOVER:
        listed.append(("K", "keep the rest as unaided"))
    shown = "outline" if protocol.node_marker is NodeMarker.OUTLINE else "marker"
    listed += [("Enter", "lock"), ("B, N", "back, next"), ("C", f"hide the {shown}")]
    if aided:
        listed.append(("H", "hide the heat map"))
    listed += [("Z", "reset the view"), ("P", "pause"), ("L", "teaching sheet"), ("X", "amend")]
    return list(dict.fromkeys(listed))


def _sections(sections: Iterable[tuple[str, str]]) -> str:
    paragraphs = (f"<p><b>{heading}.</b> {escape(text)}</p>" for heading, text in sections if text.strip())
    return "".join(paragraphs).replace("\n", "<br>")


def _key_table(keys: Sequence[tuple[str, str]]) -> str:
    cells = [f"<td style='white-space: nowrap'><b>{escape(key)}</b></td><td>{escape(does)}</td>" for key, does in keys]
    half = (len(cells) + 1) // 2
    rows = (f"<tr>{''.join(cells[row::half])}</tr>" for row in range(half))
    return f"<table width='99%' style='margin-top: 10px' cellspacing='0' cellpadding='1'>{''.join(rows)}</table>"
