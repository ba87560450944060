"""Opening a DICOM folder or a file of contours in the worker, with the questions that this can raise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import qt
import slicer
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode
from slicer.i18n import tr as _

from ENEScreenLib.list_dialog import choose_one, tick_some
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.scan_part import ScanPart
from nodalstaging.core.imaging.series_choice import SeriesChoice, SeveralSeriesError
from nodalstaging.core.mrml import segments, views
from nodalstaging.core.mrml.volumes import is_partly_read, remove_node, world_grid
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.widgets import MessageLine
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import call
from nodalstaging.ene import case_reading
from nodalstaging.ene.case_reading import (
    FileNodes,
    FirstLook,
    FolderContents,
    ScanSlab,
    SeriesCaptions,
    grid_only,
    read_file_nodes,
    read_folder,
    scan_name,
    series_labels,
)
from nodalstaging.ene.scene.arriving_scan import ArrivingScan
from nodalstaging.ene.scene.node_tags import set_is_node
from nodalstaging.ene.scene.scan_contours import add_contours
from nodalstaging.ene.scene.scan_nodes import ScanNodes


@dataclass(frozen=True)
class _ContourFile:
    path: Path
    grid: ScanPart
    volume_node: vtkMRMLScalarVolumeNode
    segmentation_node: vtkMRMLSegmentationNode = None
    unread: tuple[str, ...] = ()


class CaseOpener:
    """`on_opened` is given the CT, and again with its contours once they are read.

    Where a folder has nodes, it is given both as soon as the slices near them are read, and `on_completed` follows.
    """

    def __init__(
        self,
        messages: MessageLine,
        on_opened: Callable[[vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode], object],
        on_completed: Callable[[vtkMRMLScalarVolumeNode], object],
    ) -> None:
        self._messages, self._on_opened, self._on_completed = messages, on_opened, on_completed
        self.worker, self.bar = Worker(), JobBar(messages)
        self._file: _ContourFile | None = None

    def warm_up(self) -> None:
        self.worker.run(call(case_reading.warm_up), on_refusal=self._messages.show_error)

    def open_folder(self, folder: Path, series: str | None = None) -> None:
        self.bar.cancel()
        scan = ArrivingScan(slicer.mrmlScene, scan_name(folder, series))
        captions: SeriesCaptions = {}

        def take(part: SeriesCaptions | FolderContents | FirstLook | ScanSlab) -> None:
            if isinstance(part, dict):
                captions.update(part)
            elif isinstance(part, FolderContents):
                scan.contents = part
            elif isinstance(part, FirstLook):
                volume_node = scan.show_first_look(part)
                self._add(_ContourFile(scan.contents.contour_files[0], scan.contents.grid, volume_node), (), part.nodes)
            else:
                scan.add(part)
                self.bar.show_progress(part.box.start, scan.contents.grid.shape[0], _("Reading the scan"))

        def show(_end: object) -> None:
            self.bar.end()
            _allow_saving(True)
            had_first_look = scan.volume_node is not None
            if (volume_node := scan.show_whole()) is None:
                return
            if had_first_look:
                self._on_completed(volume_node)
            else:
                self._on_opened(volume_node, None)
                self._offer_contours(folder, scan.contents, volume_node)

        def cancelled() -> None:
            job.cancel()
            _allow_saving(True)
            self._drop(scan)

        def refused(refusal: InputError) -> None:
            self.bar.end()
            _allow_saving(True)
            self._drop(scan)
            if isinstance(refusal, SeveralSeriesError):
                self._offer_series(folder, refusal.choices, captions)
            else:
                self._messages.show_error(refusal)

        job = self.worker.run(
            call(read_folder, folder, series),
            on_result=show,
            on_partial=take,
            on_refusal=refused,
            on_notice=self._messages.add_notice,
        )
        self.bar.begin(_("Reading the scan"), cancelled)
        _allow_saving(False)

    def open_contours(self, path: Path, volume_node: vtkMRMLScalarVolumeNode) -> None:
        self._read(_ContourFile(path, grid_only(world_grid(volume_node)), volume_node))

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

    def _drop(self, scan: ArrivingScan) -> None:
        """A scan that will never be whole must not stay."""
        volume_node = scan.volume_node
        if volume_node is not None and is_partly_read(volume_node) and slicer.mrmlScene.IsNodePresent(volume_node):
            views.hide_scan(volume_node)  # or Slicer puts any other patient in its place
            if self._file and self._file.volume_node is volume_node:
                remove_node(self._file.segmentation_node)
            remove_node(volume_node)
            closed = _("'{name}' was closed, because it had not been read to the end.")
            self._messages.show_note(closed.format(name=volume_node.GetName()))

    def _unread(self, segmentation_node: vtkMRMLSegmentationNode) -> tuple[str, ...]:
        return self._file.unread if self._file and self._file.segmentation_node is segmentation_node else ()

    def _offer_series(self, folder: Path, choices: Sequence[SeriesChoice], captions: SeriesCaptions) -> None:
        likeliest = max(choices, key=lambda choice: (choice.plane == "axial", choice.slices))
        question = _("This folder holds several series. Choose the contrast-enhanced CT.")
        if (place := choose_one(question, series_labels(choices, captions), choices.index(likeliest))) is not None:
            self.open_folder(folder, choices[place].key)

    def _offer_contours(self, folder: Path, contents: FolderContents, volume_node: vtkMRMLScalarVolumeNode) -> None:
        files, question = contents.contour_files, _("Several sets of contours belong to this CT. Choose one.")
        place = choose_one(question, [str(file.relative_to(folder)) for file in files]) if len(files) > 1 else 0
        if files and place is not None:
            self._read(_ContourFile(files[place], contents.grid, volume_node))

    def _read(self, file: _ContourFile, wanted: Sequence[str] = ()) -> None:
        if is_partly_read(file.volume_node):
            raise InputError(_("The scan is still being read. Try again in a moment."))
        self.bar.cancel()
        job = call(read_file_nodes, file.path, file.grid, wanted)
        self.bar.run(self.worker, job, partial(self._add, file, wanted), _("Reading the contours"))

    def _add(self, file: _ContourFile, wanted: Sequence[str], read: FileNodes) -> None:
        scene = slicer.mrmlScene
        if not all(scene.IsNodePresent(node) for node in (file.volume_node, file.segmentation_node) if node):
            return
        if contours := file.segmentation_node:
            for node in read.nodes:
                set_is_node(contours.GetSegmentation().GetSegment(segments.add_segment(contours, node)), True)
        else:
            contours = add_contours(file.volume_node, file.path.stem, read.nodes)
        unread = tuple(name for name in file.unread if name not in wanted) if wanted else tuple(read.others)
        self._file = file = replace(file, segmentation_node=contours, unread=unread)
        self._on_opened(file.volume_node, contours)
        for warning in (warning for node in read.nodes for warning in node.warnings):
            self._messages.add_notice(warning)
        if not read.nodes and (ticked := _tick_nodes(unread, ())):
            self._read(file, [unread[place] for place in sorted(ticked)])


def _allow_saving(allowed: bool) -> None:
    """The Save dialog lists the files when it opens, so it would silently leave out a scan that is on its way."""
    if window := slicer.util.mainWindow():
        window.findChild(qt.QAction, "FileSaveSceneAction").setEnabled(allowed)


def _tick_nodes(names: Sequence[str], ticked: Sequence[int]) -> set[int] | None:
    return tick_some(_("Tick the contours that are lymph nodes. Only these are screened."), names, ticked)
