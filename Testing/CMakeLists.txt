# Each file of panel tests is one CTest test, run on the built modules.
find_program(NodalStaging_PYTEST pytest DOC "pytest, in an environment with: pip install .[test]")
if(NOT NodalStaging_PYTEST)
  message(STATUS "The panel tests are not registered: set NodalStaging_PYTEST to a pytest executable")
  return()
endif()

file(GLOB panel_tests CONFIGURE_DEPENDS panels/test_*.py)
foreach(file IN LISTS panel_tests)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME ${name} COMMAND ${NodalStaging_PYTEST} ${file} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "SLICER_EXECUTABLE=${Slicer_LAUNCHER_EXECUTABLE};NODALSTAGING_MODULE_PATH=${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}"
    RUN_SERIAL TRUE
    )
endforeach()
