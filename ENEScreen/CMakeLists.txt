# To bring both lists up to date: python Packaging/extension.py lists
set(MODULE_PYTHON_SCRIPTS
  ENEScreen.py
  ENEScreenLib/__init__.py
  ENEScreenLib/heat_map_controls.py
  ENEScreenLib/model_keeper.py
  ENEScreenLib/model_panel.py
  ENEScreenLib/node_table.py
  ENEScreenLib/result_card.py
  ENEScreenLib/runs.py
  ENEScreenLib/scan_chooser.py
  ENEScreenLib/screen_panel.py
  ENEScreenLib/screening.py
  ENEScreenLib/settings.py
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
