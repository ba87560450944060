"""A reader's part of the review round: accept each contour, or propose a better one."""

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.grids import is_inside, voxel_centres_lps
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.study.pack import OpenPack, PackedNode, Purpose
from nodalstaging.study.voxels import mask_text, same_mask


class Reviewing:
    def __init__(self, pack: OpenPack) -> None:
        if pack.manifest.purpose is not Purpose.REVIEW:
            raise InputError("The review of contours is over. This pack is for reading.")
        self.pack = pack
        manifest = pack.manifest
        self.queue = [(step.case, node) for step in manifest.steps for node in manifest.nodes[step.case]]
        self.place = self._first_without_verdict()

    @property
    def finished(self) -> bool:
        return self.place == len(self.queue)

    def present(self) -> tuple[Volume, Node]:
        """The scan and the contour: the reader's own correction, if they have come back to one."""
        code, node = self._current()
        ct = self.pack.scan(code)
        if following := next((later for later, _ in self.queue[self.place :] if later != code), None):
            self.pack.prefetch(following)
        verdict = self.pack.sheet.verdicts.get((node.id, node.digest))
        correction = verdict.data["mask"] if verdict else None
        return ct, Node(self.pack.contours(code)[node.id].name, volume_from_text(correction or node.mask))

    @property
    def original(self) -> Volume:
        return volume_from_text(self._current()[1].mask)

    @property
    def comment(self) -> str:
        _, node = self._current()
        return self.pack.sheet.review_comments.get((node.id, node.digest), "")

    def save_comment(self, comment: str) -> None:
        """Store a comment while it is being typed. It reaches the coordinator when the contour is confirmed."""
        _, node = self._current()
        if comment != self.comment:
            self.pack.record(self.pack.event("comment", {"node": node.id, "digest": node.digest, "comment": comment}))

    def is_elsewhere(self, contour: Node) -> bool:
        """Tell whether a contour misses the coordinator's altogether, as when another node was drawn by mistake."""
        return bool(contour.mask.voxels.any()) and not overlaps(self.original, contour.mask)

    def decide(self, contour: Node, comment: str = "") -> None:
        """Confirm the contour as it is on screen: an acceptance if it is the coordinator's, else a correction."""
        code, node = self._current()
        unchanged = same_mask(self.original, contour.mask)
        mask = None if unchanged else mask_text(checked_node(contour, self.pack.scan(code)).node.mask)
        verdict = {"case": code, "node": node.id, "digest": node.digest, "mask": mask, "comment": comment.strip()}
        self.pack.record(self.pack.event("verdict", verdict))
        self.place = self._first_without_verdict()

    def back(self) -> None:
        self.place = max(self.place - 1, 0)

    def _current(self) -> tuple[str, PackedNode]:
        if self.finished:
            raise InputError("Every contour has been reviewed. Return the pack to the coordinator.")
        return self.queue[self.place]

    def _first_without_verdict(self) -> int:
        done = self.pack.sheet.verdicts
        open_places = (place for place, (_, node) in enumerate(self.queue) if (node.id, node.digest) not in done)
        return next(open_places, len(self.queue))


def overlaps(one: Volume, other: Volume) -> bool:
    """Tell whether two masks, on any grids, share a place in the patient."""
    points = voxel_centres_lps(other)
    places = np.rint(one.to_ijk(points[is_inside(one, points)])).astype(int)
    return bool(one.voxels[tuple(places.T[::-1])].any())
