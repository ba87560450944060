cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(NodalStaging)

# The Extensions Index reads these addresses as they stand, so they cannot be built from a variable.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerNodalStaging")
set(EXTENSION_CONTRIBUTORS "The NodalStaging contributors")
set(EXTENSION_DESCRIPTION "Extranodal extension screening on neck CT, blinded reader studies, and HAL/HOMER lung nodal staging. Research use only.")
set(EXTENSION_ICONURL "https://example.org/SlicerNodalStaging/raw/main/Resources/NodalStaging.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerNodalStaging/raw/main/Resources/Screenshots/enescreen.png")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE ${CMAKE_CURRENT_SOURCE_DIR}/LICENSE)
set(EXTENSION_README_FILE ${CMAKE_CURRENT_SOURCE_DIR}/README.md)

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# The modules' help opens the manual. Slicer installs whatever lies in this folder.
set(modules ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR})
file(COPY docs DESTINATION ${modules})
file(COPY Resources/Screenshots DESTINATION ${modules}/Resources)

add_subdirectory(src)
add_subdirectory(ENEScreen)
add_subdirectory(HALHomer)
if(BUILD_TESTING)
  add_subdirectory(Testing)
endif()

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
