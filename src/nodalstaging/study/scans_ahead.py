"""The scan on screen, and the next one, which loads meanwhile."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from nodalstaging.core.imaging.volume import Volume
from nodalstaging.study.voxels import load_scan


class ScansAhead:
    """The scans of a study or a pack. Asking for one drops the others from memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._scans: dict[str, Future[Volume]] = {}
        self._loader = ThreadPoolExecutor(max_workers=1)

    def scan(self, code: str) -> Volume:
        loading = self._scans.pop(code, None)
        self._scans.clear()
        if loading is None or loading.exception():
            loading = Future()
            loading.set_result(load_scan(self._folder, code))
        self._scans[code] = loading
        return loading.result()

    def prefetch(self, code: str) -> None:
        if code not in self._scans:
            self._scans[code] = self._loader.submit(load_scan, self._folder, code)

    def arrives_within(self, code: str, seconds: float) -> bool:
        """Start loading a scan, and tell whether it has loaded or failed by then."""
        self.prefetch(code)
        return not wait([self._scans[code]], seconds).not_done

    @property
    def prefetching(self) -> bool:
        return not all(loading.done() for loading in self._scans.values())

    def close(self) -> None:
        self._loader.shutdown(wait=False, cancel_futures=True)
        self._scans.clear()
