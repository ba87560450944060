"""What a contour's name and codes say that it is, by AAPM TG-263's names and their usual variants."""

import re
import unicodedata
from collections.abc import Sequence


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


_SIDE = "(?:l|r|lt|rt|left|right)?"
_GROSS_NODE = _words(
    rf"{_SIDE}gtv(?: \d+| [lr]t?| left| right)* ?(?:n|nd|ln|lk|gg|nodes?|nodal){_SIDE}(?:ct|mri?|pet|pt|[a-c])?",
    "(?:n|ln) ?gtv",
)
_NODE = _words(
    f"{_SIDE}(?:lymph)?nodes?{_SIDE}|nodal|lns?|[lr]ln|ln[lr]|rpln|(?:lymph)?adenopath(?:y|ie|ies)",
    "lk|lymphknoten|lymfeklier|ganglions?|ganglio|linfonodo",
)
# These outweigh any word for a node: margins, helper structures, sums with the primary, and other things called nodes.
_NEVER = _words(
    "[a-z]{0,4}(?:ctv|ptv|itv|prv)[a-z]*|(?:clinical|planning|internal) target|elective",
    "opti?|ring|avoid(?:ance)?|margin|exp(?:anded|ansion)?|minus|bolus|(?:iso)?dose|^z+ ?gtv[a-z]*|^external$",
    r"gtv(?: \d+)? ?(?:p|t|pn|tn|np|nt|n p|n t|prim[a-z]*)|primary",
    "sa|av|sinoatrial|sinus node|atrioventricular|stellate|trigeminal|basal",
)
# TG-263 names the regions that are irradiated electively LN_Neck_II_L, LN_Sclav_R and so on.
_NODAL_REGION = _words(
    "^lns? (?:[lr] )?(?:neck|ax|axillary|sclav|imns?|iliac|inguinofem|paraaortic|presacral|obturator|pelvics?)",
    "(?:ln|node|nodal) (?:levels|regions?|stations|chains?|basins?)",
)
_OTHER_ANATOMY = _words(
    "body|external|skin|outline|patient|couch|table|support|organ|oar|bones?|mandible|ribs?|vertebra[el]?|spine",
    "brain(?:stem)?|(?:spinal)?cord|spinal|canal|eyes?|lens|optic[a-z]*|chiasm|cochlea|pituitary|brachial[a-z]*",
    "parotids?|glnds?|glands?|submand[a-z]*|thyroid|larynx|pharynx|o?esophagus|trachea|cavity|lips?|tongue",
    "musc(?:les?)?|aorta|carotid|artery|vein|lungs?|heart|bronchus|carina|breast",
    "liver|kidneys?|spleen|stomach|bladder|rectum|bowel|prostate",
)
_TUMOUR = _words("tumou?r")
_MARGIN = re.compile(r"[^\W\d].*\+\s*\d")
_SUBTRACTED = re.compile(r"(.+?)\s*-\s*gtv", re.IGNORECASE)  # Lung_L-GTVn is the lung without the node


def is_node_name(name: str) -> bool:
    """Say whether a name is that of a lymph node, such as GTVn, GTV_N2, LN 1 or Node level II."""
    return says_node(name) is True


def says_node(name: str, codes: Sequence[str] = ()) -> bool | None:
    """Say whether a contour is a node: True, False for the body, an organ, a tumour or a margin, or None if unsure."""
    words, coded = _spaced(name), [_spaced(code) for code in codes]
    subtracted = _SUBTRACTED.match(name)
    if _NEVER.search(words) or _MARGIN.search(name) or _NODAL_REGION.search(words):
        return False
    if subtracted and _OTHER_ANATOMY.search(_spaced(subtracted[1])):
        return False
    if _GROSS_NODE.search(words):
        return True
    if any(_NEVER.search(code) for code in coded):
        return False
    if _NODE.search(words):
        return True
    if _OTHER_ANATOMY.search(words):
        return False
    if any(_GROSS_NODE.search(code) or _NODE.search(code) for code in coded):
        return True
    return False if _TUMOUR.search(words) or any(map(_OTHER_ANATOMY.search, coded)) else None


def _spaced(name: str) -> str:
    """Lower-case words and numbers without accents, with one space between them: GTVn_Left2 is 'gtvn left 2'."""
    bare = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold()))
