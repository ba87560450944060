import os

import numpy as np
import pytest
import qt
import slicer

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui import runtime, widgets
from nodalstaging.core.ui import worker as worker_module
from nodalstaging.core.ui.dialogs import choose_output
from nodalstaging.core.ui.forms import number_box
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import call
from nodalstaging.core.worker.graphics_card import find_graphics_card
from nodalstaging.core.worker.packages import MissingPackagesError
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.ene.jobs import ModelChoice, load_model
from support import gui, jobs
from support.slicer_app import TESTING


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.environ["PYTHONPATH"], str(TESTING)]))
    running = Worker()
    yield running
    running.stop()


def start(worker, name, **arguments):
    heard = []
    job = worker.run(
        call(getattr(jobs, name), **arguments),
        on_result=heard.append,
        on_refusal=heard.append,
        on_partial=heard.append,
        on_progress=lambda *step: heard.append(step),
    )
    return job, heard


def run(worker, name, **arguments):
    job, heard = start(worker, name, **arguments)
    gui.wait_until(lambda: not job.active)
    return heard


def test_the_worker_carries_large_arrays_streams_and_refusals(worker):
    array = np.random.default_rng(0).integers(0, 256, 3_000_000, np.uint8)
    assert np.array_equal(run(worker, "echo", value=array)[0][0], array)
    assert run(worker, "echo", value=None) == [(None, 2)]
    assert run(worker, "count", up_to=2) == [0, 1, "all"]
    assert run(worker, "refuse")[0].problems == ("First.", "Second.")


def test_a_cancelled_job_is_never_heard_of_again(worker):
    job, heard = start(worker, "endless")
    waiting, never = start(worker, "crash")
    gui.wait_until(lambda: heard)
    waiting.cancel()
    job.cancel()
    heard.clear()
    assert run(worker, "count", up_to=0) == ["all"]
    assert heard == never == []


def test_a_job_that_ignores_cancel_loses_its_process(worker, monkeypatch):
    monkeypatch.setattr(worker_module, "_CANCEL_PATIENCE_MS", 50)
    run(worker, "echo", value=1)
    job, _heard = start(worker, "deaf")
    gui.settle(0.3)
    job.cancel()
    assert run(worker, "echo", value=2) == [(2, 1)]


def test_a_crash_fails_one_job_and_the_next_still_runs(worker):
    _job, heard = start(worker, "crash")
    assert run(worker, "count", up_to=0) == ["all"]
    assert "stopped unexpectedly" in str(heard[0])


def test_an_exception_in_a_slot_or_the_worker_reaches_the_tests(worker, unhandled):
    assert "KeyError" in str(run(worker, "fail")[0])
    widgets.button("", lambda: 1 / 0).click()
    assert "KeyError" in unhandled.pop(0)
    assert "ZeroDivisionError" in unhandled.pop(0)


def test_a_guarded_slot_keeps_its_defaults_and_shows_a_refusal_as_plain_text():
    def refuse(name="<b>Node</b>"):
        raise InputError(name)

    messages = widgets.MessageLine()
    widgets.button("", messages.guarded(refuse)).click()
    assert (messages.text, messages.textFormat) == ("<b>Node</b>", qt.Qt.PlainText)


def test_text_stays_legible_when_the_theme_changes():
    messages = widgets.MessageLine()
    messages.show_note("Saved")
    labels = messages, widgets.plain_label("HOMER", bold=True)
    holder = widgets.column(*labels)
    holder.show()
    for dark in (True, False):
        gui.set_theme(dark)
        assert [label.palette.color(qt.QPalette.WindowText).lightness() > 128 for label in labels] == [dark] * 2
    holder.hide()


def test_slicer_itself_lacks_the_add_on_packages(without_packages):
    assert not runtime.is_installed(["onnxruntime"])
    with pytest.raises(MissingPackagesError):
        gui.in_worker(load_model, model=ModelChoice(DEMO_MODEL))


def test_declining_failing_and_cancelling_an_install_leave_slicer_as_it_was(without_packages, tmp_path):
    called = []
    runtime.require(["onnxruntime"], lambda: called.append(True))
    dialog = slicer.util.mainWindow().findChild(qt.QDialog, "NodalStagingInstall")
    assert "MB" in gui.shown_text(dialog)
    gui.wait_until(lambda: dialog.folder_button.enabled)
    assert dialog.card.text == find_graphics_card().description
    with gui.answering(tmp_path):
        gui.click(dialog.folder_button)
    gui.click(dialog.job_bar.cancel_button)
    with gui.answering(tmp_path):
        gui.click(dialog.folder_button)
    gui.wait_until(lambda: not dialog.job_bar.running)
    assert "Nothing was changed" in dialog.messages.text
    gui.screenshot("install", dialog, ("light", "dark"))
    gui.click(dialog.decline_button)
    assert (called, dialog.isVisible(), without_packages.exists()) == ([], False, False)


def test_a_number_takes_either_decimal_mark():
    for language, shown in {"en_GB": "2.50", "de_DE": "2,50"}.items():
        for typed in ("2.5", "2,5"):
            box = number_box(0, 0, 50)
            box.setLocale(qt.QLocale(language))
            gui.type_text(box, typed)
            assert (box.value, box.textFromValue(box.value)) == (2.5, shown)


def test_a_fraction_never_joins_a_whole_number():
    for typed, meant in {"2.5": 2, "14,25": 14, "25": 25}.items():
        box = number_box(1, 1, 365, decimals=0)
        gui.type_text(box, typed)
        assert box.value == meant


def test_a_file_with_a_dot_in_its_name_gets_its_suffix_and_replaces_nothing_unasked(tmp_path):
    typed, whole = tmp_path / "Dr. Li", tmp_path / "Dr. Li.answers"
    with gui.answering(typed):
        assert choose_output("Save", "reader.answers") == whole
    whole.touch()
    with gui.answering(typed, None):
        assert choose_output("Save", "reader.answers") is None
