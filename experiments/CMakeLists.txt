file(GLOB shipped RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
  lessons/*.cuh lessons/text/*.md machines/*.json new-policy/*.in recorded/*.json workloads/*.json)
dovetail_embed("${CMAKE_CURRENT_BINARY_DIR}/generated/shipped.inc" ${shipped})

file(GLOB_RECURSE simulated CONFIGURE_DEPENDS
  ../model/*.?pp ../scheduler/*.?pp ../analysis/src/service.cpp ../analysis/src/validity.cpp
  ../kernels/src/catalog.cpp ../kernels/src/real/*.?pp sweep/case_result.cpp workloads/*.?pp)
add_custom_command(OUTPUT generated/simulation_digest.inc DEPENDS ${simulated} VERBATIM
  COMMAND "${CMAKE_COMMAND}" -DOUTPUT=generated/simulation_digest.inc "-DINPUTS=${simulated}"
          -P "${PROJECT_SOURCE_DIR}/cmake/digest.cmake")
# In the library's own target, it would wait for all that the library links, and the library's units for it.
add_custom_target(dovetail-digest DEPENDS generated/simulation_digest.inc)

include(cli/setup/contents.cmake)

file(GLOB sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
  calibration/*.cpp cli/*.cpp cli/*/*.cpp lessons/*.cpp papers/*.cpp sweep/*.cpp validation/*.cpp workbench/*.cpp
  workloads/*.cpp)
list(REMOVE_ITEM sources cli/main.cpp)
add_library(dovetail_experiments STATIC
  ${sources} gpu/link_probe.cpp gpu/measurement.cpp gpu/trace_overlay.cpp paths.cpp shipped.cpp)
add_library(dovetail::experiments ALIAS dovetail_experiments)
target_include_directories(dovetail_experiments PUBLIC "${PROJECT_SOURCE_DIR}")
set_source_files_properties(shipped.cpp PROPERTIES
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated"
  COMPILE_DEFINITIONS "DOVETAIL_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(dovetail_experiments
  PUBLIC dovetail::cupti dovetail::kernels dovetail::scheduler dovetail::simgrid dovetail::traces fmt::fmt
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# It sets up and reports, and what is timed runs elsewhere. This halves its time to compile.
target_compile_options(dovetail_experiments PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
add_dependencies(dovetail_experiments dovetail-digest dovetail-modules)
dovetail_warnings(dovetail_experiments)
dovetail_unite_folders(dovetail_experiments)
target_sources(dovetail_experiments PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated/this_build.cpp")

# dovetail_program(NAME SOURCE LIBRARIES...)
function(dovetail_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  dovetail_warnings(${name})
endfunction()

dovetail_program(dovetail cli/main.cpp dovetail::experiments)
install(TARGETS dovetail)

if(DOVETAIL_HAS_CUDA)
  target_sources(dovetail_experiments PRIVATE gpu/cuda_testbed.cpp studies/boids.cu studies/optics.cu)
  target_link_libraries(dovetail_experiments PUBLIC dovetail::pipeline)
else()
  target_sources(dovetail_experiments PRIVATE gpu/no_testbed.cpp studies/without_cuda.cpp)
endif()

if(NOT PROJECT_IS_TOP_LEVEL AND NOT DOVETAIL_TESTS)
  return()
endif()

function(dovetail_example name)
  dovetail_program(example-${name} ${ARGN})
  dovetail_quick_link(example-${name})
endfunction()

# dovetail_benchmark(NAME MAIN SOURCES...). Its main only reads the command line.
function(dovetail_benchmark name main)
  dovetail_program(${name} ${main} dovetail::experiments CLI11::CLI11)
  set_source_files_properties(${main} PROPERTIES COMPILE_OPTIONS -O1)
  target_sources(${name} PRIVATE ${ARGN})
  dovetail_unite_folders(${name})
endfunction()

dovetail_example(policy examples/policy.cpp dovetail::scheduler)
dovetail_benchmark(dovetail-bench-simulator benchmarks/simulator/main.cpp
  benchmarks/simulator/bare_loop.cpp benchmarks/simulator/flow_shop_optimum.cpp benchmarks/simulator/scale.cpp
  benchmarks/simulator/command_growth.cpp benchmarks/simulator/search.cpp benchmarks/simulator/speed.cpp)
add_dependencies(dovetail-bench-simulator dovetail)

if(DOVETAIL_HAS_CUDA)
  dovetail_example(merged-jobs examples/merged_jobs.cu dovetail::kernels)
  dovetail_example(pipeline examples/pipeline.cu dovetail::pipeline)
  dovetail_example(optics examples/optics/main.cu dovetail::pipeline)
  dovetail_example(lessons examples/lessons.cu dovetail::model CUDA::cudart_static)
  dovetail_example(kernel-call examples/kernel_call.cu dovetail::memory)
  dovetail_example(boids examples/boids/main.cu dovetail::memory)
  dovetail_benchmark(dovetail-bench-library benchmarks/library/main.cpp
    benchmarks/library/costs.cu benchmarks/library/large_tasks.cu)
  dovetail_benchmark(dovetail-bench benchmarks/main.cpp
    benchmarks/hand_written.cpp benchmarks/kernels.cpp benchmarks/merge.cpp benchmarks/mix.cpp benchmarks/search.cpp
    benchmarks/split.cpp)
endif()
