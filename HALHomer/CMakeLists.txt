# To bring both lists up to date: python Packaging/extension.py lists
set(MODULE_PYTHON_SCRIPTS
  HALHomer.py
  HALHomerLib/__init__.py
  HALHomerLib/board_page.py
  HALHomerLib/calculator.py
  HALHomerLib/controller.py
  HALHomerLib/dock.py
  HALHomerLib/hot_spot_list.py
  HALHomerLib/inputs.py
  HALHomerLib/lists_tab.py
  HALHomerLib/marking.py
  HALHomerLib/nodes_tab.py
  HALHomerLib/panel.py
  HALHomerLib/pet_loader.py
  HALHomerLib/results.py
  HALHomerLib/room.py
  HALHomerLib/scans.py
  HALHomerLib/station_diagram.py
  HALHomerLib/suv_scale.py
  HALHomerLib/tumour_tab.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/HALHomer.svg
  )

slicerMacroBuildScriptedModule(
  NAME HALHomer
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  )
