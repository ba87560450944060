# To bring both lists up to date: python Packaging/extension.py lists
set(MODULE_PYTHON_SCRIPTS
  ENEScreen.py
  ENEScreenLib/__init__.py
  ENEScreenLib/case_opener.py
  ENEScreenLib/heat_map_controls.py
  ENEScreenLib/list_dialog.py
  ENEScreenLib/model_panel.py
  ENEScreenLib/result_card.py
  ENEScreenLib/scan_chooser.py
  ENEScreenLib/screen_panel.py
  ENEScreenLib/study/__init__.py
  ENEScreenLib/study/annotation_page.py
  ENEScreenLib/study/answer_form.py
  ENEScreenLib/study/answer_widgets.py
  ENEScreenLib/study/assistance_card.py
  ENEScreenLib/study/background.py
  ENEScreenLib/study/briefing_form.py
  ENEScreenLib/study/cases_page.py
  ENEScreenLib/study/coordinator_panel.py
  ENEScreenLib/study/desk.py
  ENEScreenLib/study/found_page.py
  ENEScreenLib/study/freeze_steps.py
  ENEScreenLib/study/open_study.py
  ENEScreenLib/study/overview_page.py
  ENEScreenLib/study/pack_steps.py
  ENEScreenLib/study/passphrase_page.py
  ENEScreenLib/study/plan_form.py
  ENEScreenLib/study/power_plot.py
  ENEScreenLib/study/proposals_page.py
  ENEScreenLib/study/question_editor.py
  ENEScreenLib/study/reader_dialogs.py
  ENEScreenLib/study/reader_panel.py
  ENEScreenLib/study/readers_page.py
  ENEScreenLib/study/reading_cover.py
  ENEScreenLib/study/reading_page.py
  ENEScreenLib/study/reading_table.py
  ENEScreenLib/study/reading_views.py
  ENEScreenLib/study/review_page.py
  ENEScreenLib/study/sample.py
  ENEScreenLib/study/scan_pages.py
  ENEScreenLib/study/score_form.py
  ENEScreenLib/study/setup_form.py
  ENEScreenLib/study/truth_form.py
  ENEScreenLib/study/views.py
  ENEScreenLib/tabs.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/ENEScreen.svg
  )

slicerMacroBuildScriptedModule(
  NAME ENEScreen
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  )
