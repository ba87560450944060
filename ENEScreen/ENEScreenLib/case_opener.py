"""Opening a DICOM folder or a file of contours in the worker, with the questions that this can raise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import slicer
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode
from slicer.i18n import tr as _

from ENEScreenLib.list_dialog import choose_one, tick_some
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.scan_part import ScanPart
from nodalstaging.core.imaging.series_choice import SeriesChoice, SeveralSeriesError
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml import segments, views
from nodalstaging.core.mrml.volumes import scan_part, set_volume
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.widgets import MessageLine
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import call
from nodalstaging.ene.case_reading import FileNodes, FolderContents, ScanSlab, read_file_nodes, read_folder, scan_name
from nodalstaging.ene.scene.node_tags import set_is_node
from nodalstaging.ene.scene.scan_nodes import ScanNodes


@dataclass(frozen=True)
class _ContourFile:
    path: Path
    grid: ScanPart
    volume_node: vtkMRMLScalarVolumeNode
    segmentation_node: vtkMRMLSegmentationNode = None
    unread: tuple[str, ...] = ()


class CaseOpener:
    """`on_opened` is given the CT, and again with its contours once they are read."""

    def __init__(
        self,
        messages: MessageLine,
        on_opened: Callable[[vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode], object],
    ) -> None:
        self._messages, self._on_opened = messages, on_opened
        self.worker, self.bar = Worker(), JobBar(messages)
        self._file: _ContourFile | None = None

    def open_folder(self, folder: Path, series: str | None = None) -> None:
        self.bar.cancel()
        contents: FolderContents
        ct: Volume

        def take(part: FolderContents | ScanSlab) -> None:
            nonlocal contents, ct
            if isinstance(part, FolderContents):
                contents, ct = part, part.grid.in_place()
            else:
                ct.voxels[part.box] = part.voxels
                self.bar.show_progress(part.box.start, len(ct.voxels), _("Reading the scan"))

        def show() -> None:
            self.bar.end()
            scene, name = slicer.mrmlScene, scan_name(folder, series)
            volume_node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GetUniqueNameByString(name))
            volume_node.CreateDefaultDisplayNodes()
            views.set_window(volume_node, *views.SOFT_TISSUE_WINDOW_HU)  # first, or Slicer works one out
            set_volume(volume_node, ct, copy=False)
            self._on_opened(volume_node, None)
            self._offer_contours(folder, contents, volume_node)

        def refused(refusal: InputError) -> None:
            self.bar.end()
            if isinstance(refusal, SeveralSeriesError):
                self._offer_series(folder, refusal.choices)
            else:
                self._messages.show_error(refusal)

        job = self.worker.run(
            call(read_folder, folder, series),
            on_result=lambda _end: show(),
            on_partial=take,
            on_refusal=refused,
            on_notice=self._messages.add_notice,
        )
        self.bar.begin(_("Reading the scan"), job.cancel)

    def open_contours(self, path: Path, volume_node: vtkMRMLScalarVolumeNode) -> None:
        self._read(_ContourFile(path, scan_part(volume_node, (0, 0, 0), 0.0), volume_node))

    def passed_over(self, nodes: ScanNodes | None) -> list[str]:
        """Name the contours that are not taken for nodes, in the scene and in the file that they came from."""
        return [*nodes.passed_over.values(), *self._unread(nodes.segmentation_node)] if nodes else []

    def choose_nodes(self, nodes: ScanNodes) -> None:
        contours, file = nodes.segmentation_node, self._file
        names, unread = segments.segment_names(contours), self._unread(contours)
        taken = [place for place, segment_id in enumerate(names) if segment_id not in nodes.passed_over]
        if (ticked := _tick_nodes([*names.values(), *unread], taken)) is None:
            return
        for place, segment_id in enumerate(names):
            set_is_node(contours.GetSegmentation().GetSegment(segment_id), place in ticked)
        if file and (wanted := [name for place, name in enumerate(unread, len(names)) if place in ticked]):
            self._read(file, wanted)

    def _unread(self, segmentation_node: vtkMRMLSegmentationNode) -> tuple[str, ...]:
        return self._file.unread if self._file and self._file.segmentation_node is segmentation_node else ()

    def _offer_series(self, folder: Path, choices: Sequence[SeriesChoice]) -> None:
        likeliest = max(choices, key=lambda choice: (choice.plane == "axial", choice.slices))
        question = _("This folder holds several series. Choose the contrast-enhanced CT.")
        if (place := choose_one(question, [choice.label for choice in choices], choices.index(likeliest))) is not None:
            self.open_folder(folder, choices[place].key)

    def _offer_contours(self, folder: Path, contents: FolderContents, volume_node: vtkMRMLScalarVolumeNode) -> None:
        files, question = contents.contour_files, _("Several sets of contours belong to this CT. Choose one.")
        place = choose_one(question, [str(file.relative_to(folder)) for file in files]) if len(files) > 1 else 0
        if files and place is not None:
            self._read(_ContourFile(files[place], contents.grid, volume_node))

    def _read(self, file: _ContourFile, wanted: Sequence[str] = ()) -> None:
        self.bar.cancel()
        job = call(read_file_nodes, file.path, file.grid, wanted)
        self.bar.run(self.worker, job, partial(self._add, file, wanted), _("Reading the contours"))

    def _add(self, file: _ContourFile, wanted: Sequence[str], read: FileNodes) -> None:
        scene = slicer.mrmlScene
        if not all(scene.IsNodePresent(node) for node in (file.volume_node, file.segmentation_node) if node):
            return
        contours = file.segmentation_node or segments.add_segmentation(scene, file.volume_node, file.path.stem)
        for node in read.nodes:
            set_is_node(contours.GetSegmentation().GetSegment(segments.add_segment(contours, node)), True)
        unread = tuple(name for name in file.unread if name not in wanted) if wanted else tuple(read.others)
        self._file = file = replace(file, segmentation_node=contours, unread=unread)
        self._on_opened(file.volume_node, contours)
        for warning in dict.fromkeys(warning for node in read.nodes for warning in node.warnings):
            self._messages.add_notice(warning)
        if not read.nodes and (ticked := _tick_nodes(unread, ())):
            self._read(file, [unread[place] for place in sorted(ticked)])


def _tick_nodes(names: Sequence[str], ticked: Sequence[int]) -> set[int] | None:
    return tick_some(_("Tick the contours that are lymph nodes. Only these are screened."), names, ticked)
