"""A model among a table's readers, and the treatment that the others are compared with."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.text import comparable, plain
from nodalstaging.core.notices import notify
from nodalstaging.core.stats.ratings import Ratings
from nodalstaging.study.analysis.rating_scale import on_another_scale
from nodalstaging.study.analysis.ratings_table import MODEL_NAMES

_USUAL_REFERENCES = r"un(aided|assisted)\w*|baseline|control|reference|before|without\w*|no(ai|cad|model|aid)"


def place_of(name: str, names: Sequence[str], kind: str) -> int:
    """Find the reader or the treatment that an option names."""
    if comparable(name) not in (keys := [comparable(each) for each in names]):
        raise InputError(f"The table has no {kind} '{name}'. Choose one of: {', '.join(names)}.")
    return keys.index(comparable(name))


def reference_of(treatments: Sequence[str], name: str | None) -> int | None:
    """Find the reference: the treatment that is named, or else the only one with a name such as 'unaided'."""
    if name is not None:
        return place_of(name, treatments, "treatment")
    usual = [place for place, each in enumerate(treatments) if re.fullmatch(_USUAL_REFERENCES, plain(each))]
    return usual[0] if len(usual) == 1 else None


def model_among(ratings: Ratings) -> str | None:
    """Find the reader who can only be a model, if there is one."""
    if len(ratings.readers) < 3:
        return None
    rated = ~np.isnan(ratings.scores).all(axis=2)
    for place, reader in enumerate(ratings.readers):
        own_treatments = not np.delete(rated, place, axis=1)[rated[:, place]].any()
        other_scale = on_another_scale(ratings.scores[:, place], np.delete(ratings.scores, place, axis=1))
        if re.fullmatch(MODEL_NAMES, plain(reader)) and (own_treatments or other_scale):
            notify(f"The reader '{reader}' is taken as a model, and is compared with the others.")
            return reader
        if other_scale:
            notify(f"Reader {reader} rates on another scale. If it is a model, give --standalone with its name.")
    return None


def model_against_readers(ratings: Ratings, model: str, reference: str | None) -> Ratings:
    """Rearrange ratings as two treatments: the model, repeated for each reader, and the readers themselves."""
    place = place_of(model, ratings.readers, "reader")
    model, readers = ratings.readers[place], ratings.of_readers(np.arange(len(ratings.readers)) != place)
    theirs = [
        name for name, scores in zip(readers.treatments, readers.scores, strict=True) if np.isfinite(scores).any()
    ]
    own = [scores for scores in ratings.scores[:, place] if np.isfinite(scores).any()]
    if not theirs or not own:
        raise InputError(f"Comparing '{model}' with readers needs its ratings and theirs. Add those that are missing.")
    if not all(np.array_equal(own[0], other, equal_nan=True) for other in own):
        raise InputError(f"'{model}' has different ratings under different treatments. Keep one for each case.")
    chosen = 0 if len(theirs) == 1 and reference is None else reference_of(theirs, reference)
    if chosen is None:
        raise InputError(
            f"The readers rated under {', '.join(theirs)}. Name the one to compare the model with by --reference."
        )
    if len(theirs) > 1:
        notify(f"The model is compared with the readers under '{theirs[chosen]}'. Other treatments are not analysed.")
    scores = readers.scores[readers.treatments.index(theirs[chosen])]
    names = (f"{model} alone" if model == theirs[chosen] else model, theirs[chosen])
    return replace(readers, treatments=names, scores=np.array([np.broadcast_to(own[0], scores.shape), scores]))
