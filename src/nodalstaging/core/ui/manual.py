"""The manual's pages in a window of their own, reached from a module's help. They need no network."""

import re
from pathlib import Path

import qt
import slicer

_PACKAGE = Path(__file__).resolve().parents[2]
# Beside the package in a built extension, and beside src in a checkout.
_DOCS = _PACKAGE.parent / "docs" if (_PACKAGE.parent / "docs").is_dir() else _PACKAGE.parents[1] / "docs"
_WINDOW_PX, _PICTURE_PX = (1000, 850), 930


class ManualLinks:
    """While it is entered, a link such as <a href="lung-staging.md"> in the module's help opens that page."""

    def __init__(self) -> None:
        self.window: qt.QTextBrowser | None = None
        self._help: qt.QTextBrowser | None = None

    def enter(self) -> None:
        if self._help is None:
            self._help = slicer.util.mainWindow().findChild(qt.QTextBrowser, "HelpLabel")
            self._help.openLinks = False
            self._help.anchorClicked.connect(self._follow)

    def exit(self) -> None:
        if self._help is not None:
            self._help.anchorClicked.disconnect(self._follow)
            self._help.openLinks, self._help = True, None

    def _follow(self, url: qt.QUrl) -> None:
        page = _DOCS / Path(url.path()).name
        if url.isRelative() and page.is_file():
            self._show(page)
        elif not url.isRelative():
            qt.QDesktopServices.openUrl(url)

    def _show(self, page: Path) -> None:
        if self.window is None:
            self.window = qt.QTextBrowser(slicer.util.mainWindow())
            self.window.setWindowFlags(qt.Qt.Window)
            self.window.resize(*_WINDOW_PX)
            self.window.openLinks = False
            self.window.anchorClicked.connect(self._follow)
        text = page.read_text(encoding="utf-8")
        self.window.setWindowTitle(text.splitlines()[0].lstrip("# "))
        self.window.markdown = text
        document = self.window.document
        document.setDocumentMargin(16)
        for target in re.findall(r"!\[[^]]*\]\(([^)]+)\)", text):
            picture = qt.QImage(str(page.parent / target))
            if picture.width() > _PICTURE_PX:
                picture = picture.scaledToWidth(_PICTURE_PX, qt.Qt.SmoothTransformation)
            document.addResource(qt.QTextDocument.ImageResource, qt.QUrl(target), picture)
        document.markContentsDirty(0, document.characterCount())
        self.window.show()
        self.window.raise_()
