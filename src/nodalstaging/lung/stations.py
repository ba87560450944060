"""The IASLC lymph-node stations, and the N category of each."""

SIDES = ("right", "left")
_NAMES = {
    "1": "low cervical and supraclavicular",
    "2": "upper paratracheal",
    "3a": "prevascular",
    "3p": "retrotracheal",
    "4": "lower paratracheal",
    "5": "subaortic",
    "6": "para-aortic",
    "7": "subcarinal",
    "8": "paraoesophageal",
    "9": "pulmonary ligament",
    "10": "hilar",
    "11": "interlobar",
    "12": "lobar",
    "13": "segmental",
    "14": "subsegmental",
}
_OWN_SIDE = {"5": "left", "6": "left", "7": None}
_WITHIN_THE_LUNG = ("10", "11", "12", "13", "14")

# By code, such as "4R": the number and the side. Sources differ on the side of 3a and 3p, so the reader gives it.
STATIONS: dict[str, tuple[str, str | None]] = {
    number if number in _OWN_SIDE else number + side[0].upper(): (number, _OWN_SIDE.get(number, side))
    for number in _NAMES
    for side in SIDES
}
PARATRACHEAL_BORDER = (
    "2R and 4R reach to the trachea's left wall, not its midline. 4R starts where the lower edge of the left "
    "brachiocephalic vein crosses the trachea."
)


def station_name(station: str) -> str:
    """Give a station's anatomical name."""
    number, side = STATIONS[station]
    return f"{station}: {side} {_NAMES[number]}" if side else f"{station}: {_NAMES[number]}"


def n_category(station: str, tumour_side: str | None) -> int | None:
    """Give a station's N category; None if it depends on the tumour's side, and that is not known."""
    number, side = STATIONS[station]
    if number == "1":
        return 3
    if side is None:
        return 2
    if tumour_side is None:
        return None
    if side != tumour_side:
        return 3
    return 1 if number in _WITHIN_THE_LUNG else 2
