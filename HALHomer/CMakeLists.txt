# To bring both lists up to date: python Packaging/extension.py lists
set(MODULE_PYTHON_SCRIPTS
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/HALHomer.svg
  )

slicerMacroBuildScriptedModule(
  NAME HALHomer
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  )
