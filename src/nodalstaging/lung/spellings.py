"""The models' inputs as people write them."""

import re
from collections.abc import Callable
from typing import Any

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.text import comparable, keyword
from nodalstaging.lung.negative_ebus import checked_sensitivity
from nodalstaging.lung.patient import HISTOLOGIES, LOCATIONS, UNKNOWN_HISTOLOGY, checked_age
from nodalstaging.lung.population import checked_size_cm

_HISTOLOGY_WORDS = {
    "adenocarcinoma": "adeno, adenoca, adeno carcinoma, lung adenocarcinoma, ADC, LUAD",
    "squamous": "squamous cell, squamous carcinoma, squamous cell ca, squam, SCC, SqCC, SCCa, LUSC, epidermoid",
    "nsclc": "NOS, NSCLC NOS, NSCC, NSCC NOS, NSCLC not otherwise specified, non-small cell, "
    "non-small cell carcinoma, non-small cell lung cancer, non-small cell lung carcinoma",
    "other": "other primary, other lung cancer",
    UNKNOWN_HISTOLOGY: "not yet known, not known, pending, awaited, no biopsy",
}
_HISTOLOGY_OF = {
    keyword(word): histology
    for histology, words in _HISTOLOGY_WORDS.items()
    for word in (histology, HISTOLOGIES.get(histology, histology), *words.split(","))
}
_ADENOCARCINOMA_SUBTYPE = re.compile(
    "(minimally|invasive|non|mucinous|lepidic|acinar|micro|papillary|solid|colloid|predominant|lung|pulmonary)+"
    "adenocarcinoma"
)
_LOCATION_OF = {
    **dict.fromkeys(("central", "c", "centralthird", "innerthird", "inner13", "central13"), "central"),
    **dict.fromkeys(("peripheral", "p", "periph", "outertwothirds", "outer23"), "peripheral"),
}
_AGE = re.compile(
    r"\s*([+-]?\d+(?:[.,]\d*)?(?:e[+-]?\d+)?)\s*(?:y|yrs?|years?)?\s*", re.IGNORECASE
)  # DICOM writes 070Y
_FRACTION = re.compile(r"\s*(\d+[.,]?\d*|[.,]\d+)\s*(%?)\s*")
_SIZE = re.compile(r"\s*(\d+(?:[.,]\d*)?(?:e[+-]?\d+)?|[.,]\d+)\s*(cm|mm)?\s*", re.IGNORECASE)
_T_STAGE = re.compile(r"c?t?([0-4]|is|x)(?:[abc]|mi|[.,]0+)?")
_M_STAGE = re.compile(r"c?m?([01x])(?:[ab]|c[12]?|[.,]0+)?")
_ONE_STAGE = re.compile(r"c?n?(?:([0-3])(?:[.,]0+)?|(1(?=[ab])|2)(?:a[12]?|b))")
_STAGE_GROUP = re.compile(r"c?n?([02])(?:[|/\-\N{EN DASH}]|or)c?n?([13])")


def read_age(text: str) -> float:
    """Read an age in years."""
    if not (years := _AGE.fullmatch(text)):
        raise InputError(f"'{text}' is not an age. Write the age in years, in digits.")
    return checked_age(float(years[1].replace(",", ".")))


def read_sensitivity(text: str) -> float:
    """Read a fraction or a percentage."""
    if not (number := _FRACTION.fullmatch(text)):
        raise InputError(f"'{text}' is not a sensitivity. Write a fraction such as 0.89, or 89%.")
    return checked_sensitivity(float(number[1].replace(",", ".")) / (100 if number[2] else 1))


def read_size_cm(text: str, unit: str = "cm") -> float:
    """Read a tumour's size, which is in `unit` unless it names its own."""
    if not (size := _SIZE.fullmatch(text)):
        raise InputError(f"'{text}' is not a size. Write the tumour's greatest dimension in {unit}, in digits.")
    in_a_cm = 10 if (size[2] or unit).lower() == "mm" else 1
    return checked_size_cm(round(float(size[1].replace(",", ".")) / in_a_cm, 6))


def read_t_stage(text: str) -> str | None:
    """Read a clinical T category without its letter; None for TX."""
    if not (stage := _T_STAGE.fullmatch(comparable(text).replace(" ", ""))):
        raise InputError(f"'{text}' is not a clinical T category. Write T1, T2, T3 or T4.")
    return None if stage[1] == "x" else f"T{stage[1]}"


def read_m_stage(text: str) -> str | None:
    """Read a clinical M category without its letter; None for MX."""
    if not (stage := _M_STAGE.fullmatch(comparable(text).replace(" ", ""))):
        raise InputError(f"'{text}' is not a clinical M category. Write M0 or M1.")
    return None if stage[1] == "x" else f"M{stage[1]}"


def read_histology(text: str) -> str:
    """Read one of HISTOLOGIES, or that it is not yet known."""
    word = keyword(text)
    if word == "sclc" or word.startswith("smallcell"):
        raise InputError(f"'{text}' is small-cell cancer, for which these models do not hold. Leave this patient out.")
    if _ADENOCARCINOMA_SUBTYPE.fullmatch(word):
        return "adenocarcinoma"
    if word not in _HISTOLOGY_OF:
        raise InputError(
            f"'{text}' is not a histology that the models know. Write adenocarcinoma, squamous, nsclc (unspecified), "
            "other (another primary lung cancer) or unknown."
        )
    return _HISTOLOGY_OF[word]


def read_location(text: str) -> str:
    """Read central or peripheral."""
    if keyword(text) not in _LOCATION_OF:
        raise InputError(f"'{text}' is not a tumour location. Write {' or '.join(LOCATIONS)}.")
    return _LOCATION_OF[keyword(text)]


def read_ct_stage(text: str) -> str:
    """Read an N stage, or a group of two."""
    return _read_stage(text, text)


def read_pet_stage(text: str) -> str:
    """Read an N stage that tells N0 from N1."""
    return _apart_from_n1(_read_stage(text, text), text)


def read_ebus_stage(text: str) -> str:
    """Read what EBUS-TBNA found. Unlike a stage from imaging, it may be written as pathology (pN2)."""
    return _apart_from_n1(_read_stage(re.sub(r"(?i)^\s*p(?=n)", "", text), text), text)


def _read_stage(text: str, as_written: str) -> str:
    compact = comparable(text).replace(" ", "")
    if one := _ONE_STAGE.fullmatch(compact):
        return f"N{one[1] or one[2]}"
    if (group := _STAGE_GROUP.fullmatch(compact)) and int(group[2]) == int(group[1]) + 1:
        return f"N{group[1]}|{group[2]}"
    raise InputError(f"'{as_written}' is not an N stage that the models can use. Write N0, N1, N2 or N3.")


def _apart_from_n1(stage: str, as_written: str) -> str:
    if stage == "N0|1":
        raise InputError(f"'{as_written}' could be N0 or N1, which the models tell apart here. Write one of the two.")
    return stage


# By option and column name, in the order of a Patient's fields.
READERS: dict[str, Callable[[str], Any]] = {
    "age": read_age,
    "histology": read_histology,
    "location": read_location,
    "ct": read_ct_stage,
    "pet": read_pet_stage,
}
