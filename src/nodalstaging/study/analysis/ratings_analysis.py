"""The multi-reader analysis of a table of ratings."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.cells import counted
from nodalstaging.core.stats.equal_terms import on_readers_scales
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.core.stats.mrmc import Mrmc, analyse, analyse_by_delong
from nodalstaging.core.stats.ratings import Ratings
from nodalstaging.study.analysis.contrast import Contrast, call_contrasts, equal_terms_contrasts
from nodalstaging.study.analysis.rating_scale import check_scale, levels_of, scale_text
from nodalstaging.study.analysis.standalone import model_against_readers, model_among, reference_of


@dataclass(frozen=True)
class RatingsAnalysis:
    ratings: Ratings  # with a standalone model, that is the first treatment, and the readers are the second
    positive_from: float | None
    delong: bool
    measures: dict[str, Contrast | None]  # by auc and, given a cut, sensitivity and specificity
    reference: int | None  # the treatment that differences are taken from
    standalone: bool

    @property
    def auc(self) -> Mrmc:
        assert self.measures["auc"]
        return self.measures["auc"].analysis

    @property
    def of_readers(self) -> Ratings:
        """The readers' own ratings, on the cases that they are analysed on."""
        paired = self.ratings.only(self.ratings.paired)
        return (
            replace(paired, treatments=paired.treatments[1:], scores=paired.scores[1:]) if self.standalone else paired
        )

    @property
    def positives(self) -> int:
        return int(self.ratings.truth.sum())

    @property
    def patients(self) -> int:
        return len(np.unique(self.ratings.patients))

    @property
    def scale(self) -> str:
        return scale_text(self.ratings.scores[self.standalone :])

    @property
    def model_auc(self) -> Estimate | None:
        """Of a standalone model's own scores, uncut."""
        return self.ratings.cases.auc(self.ratings.scores[0, 0]) if self.standalone else None

    @property
    def method(self) -> str:
        return "DeLong" if self.delong else "jackknife by patient" if self.ratings.clustered else "jackknife by case"

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Every two treatments, with the reference second."""
        places = sorted(range(len(self.ratings.treatments)), key=lambda place: place == self.reference)
        return list(combinations(places, 2))

    @property
    def looks_reversed(self) -> bool:
        return bool((self.auc.values.mean(axis=1) < 0.5).all())

    def contrasts(self, first: int, second: int) -> dict[str, Contrast | None]:
        return {name: each and replace(each, first=first, second=second) for name, each in self.measures.items()}

    @property
    def exclusions(self) -> list[str]:
        ratings, lines = self.ratings, []
        where = " under every treatment" if len(ratings.treatments) > 1 and not self.standalone else ""
        for reader, paired in zip(ratings.readers, ratings.paired, strict=True):
            if reader not in self.auc.readers:
                lines.append(
                    f"Reader {reader} rated too few cases of one class, and is left out of the AUC's analysis."
                )
            elif not paired.all():
                lines.append(
                    f"Reader {reader} rated {paired.sum()} of the {len(paired)} cases{where}, and is compared on those."
                )
        return lines


def analyse_ratings(
    ratings: Ratings,
    positive_from: float | None = None,
    delong: bool = False,
    reference: str | None = None,
    standalone: str | None = None,
    scale: tuple[float, float] | None = None,
) -> RatingsAnalysis:
    """Analyse the AUC and, given the lowest positive rating or a scale of two, sensitivity and specificity.

    `reference` names a treatment, `standalone` a reader that is a model, and `scale` the readers' lowest and highest.
    """
    if model := standalone or model_among(ratings):
        ratings = model_against_readers(ratings, model, reference)
        check_scale(ratings.scores[0, 0], None)
    of_readers = ratings.scores[bool(model) :]
    check_scale(of_readers, scale)
    if delong and (ratings.clustered or not ratings.paired.all()):
        raise InputError(
            "DeLong's covariances need one case for each patient, and every case rated by every reader under every "
            "treatment. Use the jackknife."
        )
    compared = on_readers_scales(ratings) if model else ratings
    if (auc := analyse_by_delong(compared) if delong else analyse(compared)) is None:
        raise _too_few(ratings)
    positive_from = _cut(levels_of(of_readers), positive_from)
    if model:
        found = list(equal_terms_contrasts(ratings, positive_from).values())
    else:
        calls = {} if positive_from is None else call_contrasts(ratings.calls(positive_from))
        found = [Contrast("AUC", auc), *calls.values()]
    found[0] = found[0] and replace(found[0], analysis=auc)
    measures = dict(zip(("auc", "sensitivity", "specificity"), found, strict=False))
    baseline = 1 if model else reference_of(ratings.treatments, reference)
    return RatingsAnalysis(ratings, positive_from, delong, measures, baseline, bool(model))


def _cut(levels: np.ndarray, positive_from: float | None) -> float | None:
    if positive_from is None:
        return float(levels[1]) if len(levels) == 2 else None
    if not levels[0] < positive_from <= levels[-1]:
        raise InputError(
            f"The ratings run from {levels[0]:g} to {levels[-1]:g}, which a cut at {positive_from:g} does not divide. "
            "Give the lowest rating that counts as positive."
        )
    return positive_from


def _too_few(ratings: Ratings) -> InputError:
    counts = np.isfinite(ratings.scores).sum(axis=(1, 2)).tolist()
    found = (f"'{name}' ({counted(count, 'rating')})" for name, count in zip(ratings.treatments, counts, strict=True))
    return InputError(
        "No reader rated positive and negative cases of two patients each under every treatment. "
        f"The treatments found are {', '.join(found)}. Check their spelling, and that readers and cases have the same "
        "IDs in each treatment. If one reader is a model, name it with --standalone."
    )
