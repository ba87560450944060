"""What a reader may be asked besides the score. The signs and survey follow Kann et al. 2023 (S18, S19)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sign:
    title: str
    look_for: str


SIGNS = {
    "stranding": Sign("Fat stranding", "Streaks or haze run from the node into the fat around it."),
    "lost_plane": Sign("Lost fat plane", "No dark line of fat parts the node from a muscle or vessel beside it."),
    "lobular": Sign("Lobular contour", "Notches divide the outline into rounded lobes."),
    "irregular": Sign("Irregular margin", "The edge is spiky or blurred, where a capsule would be smooth and sharp."),
    "necrosis": Sign("Central necrosis", "The centre is dark or cystic inside an enhancing rim."),
    "matted": Sign("Matted nodes", "Three or more nodes touch, with no fat between them."),
    "over_30mm": Sign("Size over 30 mm", "The longest axial diameter, from outer edge to outer edge, is over 30 mm."),
}

# The HNCIG imaging grade is the place in this list.
GRADES = ("None", "Perinodal fat", "Coalescent nodes", "Adjacent structures")


@dataclass(frozen=True)
class SurveyQuestion:
    text: str
    lowest: int = 1
    highest: int = 5


SURVEY = {
    "years": SurveyQuestion("Years as a radiologist, counting fellowship but not residency", 0, 70),
    "hard_in_practice": SurveyQuestion("How hard is ENE to call in your daily work? (1 easy, 5 very hard)"),
    "hard_in_study": SurveyQuestion("How hard was it on these scans? (1 easy, 5 very hard)"),
    "tendency": SurveyQuestion("Beside your peers, do you under-call (1) or over-call (5) ENE? (3 neither)"),
    "teaching_helped": SurveyQuestion("How much did the teaching sheet help? (1 not at all, 5 very much)"),
}
