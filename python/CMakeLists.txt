# The package is put together in the build folder's python/. pip installs the component "python".

if(SKBUILD)
  set(need_python REQUIRED)
endif()
find_package(Python 3.10 ${need_python} COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_package(pybind11 2.10 CONFIG ${need_python})
endif()
if(NOT pybind11_FOUND)
  message(STATUS "Leaving out the Python package, which needs Python 3.10 with its headers, and pybind11")
  add_custom_target(dovetail-python
    COMMAND "${CMAKE_COMMAND}" -E echo "The Python package needs python3-dev and pybind11-dev"
    COMMAND "${CMAKE_COMMAND}" -E false)
  return()
endif()

set(package "${CMAKE_CURRENT_BINARY_DIR}/dovetail")
file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
Python_add_library(dovetail-python MODULE WITH_SOABI ${bindings})
target_link_libraries(dovetail-python PRIVATE dovetail::cli pybind11::headers)
target_link_options(dovetail-python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(dovetail-python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}"
                                                 CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
dovetail_warnings(dovetail-python)
dovetail_unite_folders(dovetail-python)
install(TARGETS dovetail-python LIBRARY DESTINATION dovetail COMPONENT python EXCLUDE_FROM_ALL)

file(MAKE_DIRECTORY "${package}/torch")
file(GLOB_RECURSE sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/dovetail" CONFIGURE_DEPENDS dovetail/*.py dovetail/*.pyi dovetail/py.typed)
foreach(source IN LISTS sources)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/dovetail/${source}" "${package}/${source}" SYMBOLIC)
endforeach()

# What the program loads or starts on demand lies in the package too.
foreach(file dovetail-kineto.so dovetail-simgrid.so dovetail-reproduce)
  cmake_path(GET file STEM target)
  if(TARGET ${target})
    file(CREATE_LINK "${PROJECT_BINARY_DIR}/${file}" "${package}/${file}" SYMBOLIC)
    install(TARGETS ${target} DESTINATION dovetail COMPONENT python EXCLUDE_FROM_ALL)
  endif()
endforeach()

if(DOVETAIL_TESTS)
  enable_testing()
  file(GLOB tests CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/python/test_*.py")
  foreach(test IN LISTS tests)
    cmake_path(GET test STEM name)
    add_test(NAME python.${name} COMMAND Python::Interpreter -B -m pytest -q -rs -p no:cacheprovider "${test}")
    set_tests_properties(python.${name} PROPERTIES ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}"
                                                   SKIP_REGULAR_EXPRESSION "No module named pytest")
  endforeach()

  set(DOVETAIL_TORCH_PYTHON "${Python_EXECUTABLE}" CACHE FILEPATH "A Python of the same version that has PyTorch")
  add_test(NAME python.torch_offload COMMAND "${DOVETAIL_TORCH_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider
                                             "${PROJECT_SOURCE_DIR}/tests/python/torch_offload")
  set_tests_properties(python.torch_offload PROPERTIES ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}" COST 100
                                                       SKIP_REGULAR_EXPRESSION "No module named '?(pytest|torch)")
endif()
