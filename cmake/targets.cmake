# What every target of the project shares.

find_program(DOVETAIL_CCACHE ccache)
if(DOVETAIL_CCACHE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${DOVETAIL_CCACHE}")
  set(CMAKE_CUDA_COMPILER_LAUNCHER "${DOVETAIL_CCACHE}")
endif()

if(DOVETAIL_SANITIZE)
  add_compile_options(-fsanitize=${DOVETAIL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DOVETAIL_SANITIZE})
endif()

function(dovetail_warnings target)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${DOVETAIL_WERROR})
  if(NOT PROJECT_IS_TOP_LEVEL)
    return()
  endif()
  # Designated initialisers leave out members on purpose.
  set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
               -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    list(APPEND warnings -Wno-restrict) # g++ 12 reports an overlap in `"text" + std::string` that is not there.
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall>")
endfunction()

# The files of each folder compile as one unit, in less than half the time, and so must not share local names. Files that
# only one of the builds with and without CUDA has stay apart, so that ccache serves both.
function(dovetail_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "cuda|\\.cu$")
  foreach(source IN LISTS sources)
    get_filename_component(folder "${source}" ABSOLUTE)
    string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" folder "${folder}")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${folder}")
  endforeach()
endfunction()

# dovetail_library(NAME SOURCES...) makes dovetail::NAME, with its headers in include/ and src/.
function(dovetail_library name)
  add_library(dovetail_${name} STATIC ${ARGN})
  add_library(dovetail::${name} ALIAS dovetail_${name})
  target_include_directories(dovetail_${name} PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" PRIVATE src)
  target_compile_features(dovetail_${name} PUBLIC cxx_std_20)
  target_link_libraries(dovetail_${name} PRIVATE fmt::fmt)
  dovetail_warnings(dovetail_${name})
  dovetail_unite_folders(dovetail_${name})
  # Plug-ins and applications' shared libraries link these. Without the option, that would forbid inlining.
  set_target_properties(dovetail_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_options(dovetail_${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
  if(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(dovetail_${name} PROPERTIES SYSTEM ON)
  endif()
endfunction()

# dovetail_set_up_library(NAME SOURCES...) is for code that sets experiments up and reports on them. Its sources name its
# own headers from the project's root.
function(dovetail_set_up_library name)
  dovetail_library(${name} ${ARGN})
  target_include_directories(dovetail_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  dovetail_uses_headers(dovetail_${name} nlohmann_json::nlohmann_json)
endfunction()

# dovetail_uses_headers(TARGET LIBRARIES...) compiles with their headers. Linking them, even privately, would make
# whoever finds the package need them too.
function(dovetail_uses_headers target)
  foreach(library IN LISTS ARGN)
    target_include_directories(${target} SYSTEM PRIVATE $<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>)
    target_compile_definitions(${target} PRIVATE $<TARGET_PROPERTY:${library},INTERFACE_COMPILE_DEFINITIONS>)
  endforeach()
endfunction()

# dovetail_module(NAME SOURCES...) makes dovetail-NAME.so, which programs load on demand. `dovetail-modules` builds all.
add_custom_target(dovetail-modules)
function(dovetail_module name)
  add_library(dovetail-${name} MODULE ${ARGN})
  target_include_directories(dovetail-${name} PRIVATE "${PROJECT_SOURCE_DIR}/model/include")
  set_target_properties(dovetail-${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  # Its library may lie outside the loader's path, as under Spack or conda.
  set_target_properties(dovetail-${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  dovetail_warnings(dovetail-${name})
  dovetail_unite_folders(dovetail-${name})
  add_dependencies(dovetail-modules dovetail-${name})
  install(TARGETS dovetail-${name} LIBRARY DESTINATION "${DOVETAIL_MODULE_FOLDER}")
endfunction()

# dovetail_program(NAME SOURCE LIBRARIES...)
function(dovetail_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  dovetail_warnings(${name})
endfunction()
