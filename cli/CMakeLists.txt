include(setup/contents.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "main.cpp$")
dovetail_set_up_library(cli ${sources})
target_sources(dovetail_cli PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated/this_build.cpp")
target_include_directories(dovetail_cli INTERFACE "${PROJECT_SOURCE_DIR}")
target_link_libraries(dovetail_cli
  PUBLIC dovetail::experiments dovetail::lessons dovetail::simgrid dovetail::whatif fmt::fmt
  PRIVATE Boost::headers CLI11::CLI11)
add_dependencies(dovetail_cli dovetail-modules)

dovetail_program(dovetail main.cpp dovetail::cli)
install(TARGETS dovetail)

# `dovetail reproduce` starts this one, so that the other commands can be built without the papers and their kernels.
dovetail_program(dovetail-reproduce reproduce_main.cpp dovetail::cli dovetail::papers)
install(TARGETS dovetail-reproduce DESTINATION "${DOVETAIL_MODULE_FOLDER}")
if(NOT PROJECT_IS_TOP_LEVEL) # There is no ./run to build it on demand.
  add_dependencies(dovetail dovetail-reproduce)
endif()
