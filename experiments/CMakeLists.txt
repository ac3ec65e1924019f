file(GLOB samples RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
  machines/*.json sweeps/*.json traces/*.gz traces/*.csv traces/*.sqlite workloads/*.csv workloads/*.dot workloads/*.json)
foreach(sample IN LISTS samples)
  cmake_path(GET sample PARENT_PATH folder)
  install(FILES ${sample} DESTINATION "${CMAKE_INSTALL_DATADIR}/dovetail/${folder}")
endforeach()
file(GLOB shipped RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
  lessons/*.cuh lessons/text/*.md new-policy/*.in recorded/*.json)
dovetail_embed("${CMAKE_CURRENT_BINARY_DIR}/generated/shipped.inc" ${samples} ${shipped})

file(GLOB_RECURSE simulated CONFIGURE_DEPENDS
  ../model/*.?pp ../scheduler/*.?pp ../analysis/src/validity.cpp
  ../kernels/src/catalog.cpp ../kernels/src/real/*.?pp src/sweep/case_result.cpp src/generators/*.?pp)
add_custom_command(OUTPUT generated/simulation_digest.inc DEPENDS ${simulated} VERBATIM
  COMMAND "${CMAKE_COMMAND}" -DOUTPUT=generated/simulation_digest.inc "-DINPUTS=${simulated}"
          -P "${PROJECT_SOURCE_DIR}/cmake/digest.cmake")
# In the library's own target, it would wait for all that the library links, and the library's units for it.
add_custom_target(dovetail-digest DEPENDS generated/simulation_digest.inc)

file(GLOB_RECURSE sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "_testbed.cpp$")
dovetail_set_up_library(experiments ${sources})
set_source_files_properties(src/shipped.cpp PROPERTIES
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated"
  COMPILE_DEFINITIONS "DOVETAIL_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(dovetail_experiments PUBLIC dovetail::analysis dovetail::cupti dovetail::kernels dovetail::scheduler)
add_dependencies(dovetail_experiments dovetail-digest)

file(GLOB sources CONFIGURE_DEPENDS whatif/*.cpp)
dovetail_set_up_library(whatif ${sources})
target_link_libraries(dovetail_whatif PUBLIC dovetail::scheduler dovetail::traces)

file(GLOB sources CONFIGURE_DEPENDS lessons/*.cpp)
dovetail_set_up_library(lessons ${sources})
target_link_libraries(dovetail_lessons PUBLIC dovetail::experiments)

file(GLOB sources CONFIGURE_DEPENDS papers/*.cpp)
dovetail_set_up_library(papers ${sources})
target_link_libraries(dovetail_papers PUBLIC dovetail::experiments dovetail::kernel_studies)

if(DOVETAIL_HAS_CUDA)
  target_sources(dovetail_experiments PRIVATE src/gpu/cuda_testbed.cpp)
  target_sources(dovetail_papers PRIVATE studies/boids.cu studies/optics.cu)
  target_link_libraries(dovetail_papers PUBLIC dovetail::pipeline)
else()
  target_sources(dovetail_experiments PRIVATE src/gpu/no_testbed.cpp)
  target_sources(dovetail_papers PRIVATE studies/without_cuda.cpp)
endif()

if(NOT PROJECT_IS_TOP_LEVEL AND NOT DOVETAIL_TESTS)
  return()
endif()

# dovetail_benchmark(NAME MAIN SOURCES...)
function(dovetail_benchmark name main)
  dovetail_program(${name} ${main} dovetail::experiments CLI11::CLI11 fmt::fmt)
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_sources(${name} PRIVATE ${ARGN})
  dovetail_unite_folders(${name})
endfunction()

dovetail_program(example-policy examples/policy.cpp dovetail::scheduler)
dovetail_benchmark(dovetail-bench-simulator benchmarks/simulator/main.cpp
  benchmarks/simulator/bare_loop.cpp benchmarks/simulator/flow_shop_optimum.cpp benchmarks/simulator/scale.cpp
  benchmarks/simulator/command_costs.cpp benchmarks/simulator/command_growth.cpp benchmarks/simulator/search.cpp
  benchmarks/simulator/speed.cpp)
target_link_libraries(dovetail-bench-simulator PRIVATE dovetail::simgrid)
add_dependencies(dovetail-bench-simulator dovetail)

if(DOVETAIL_HAS_CUDA)
  dovetail_program(example-merged-jobs examples/merged_jobs.cu dovetail::kernels)
  dovetail_program(example-pipeline examples/pipeline.cu dovetail::pipeline)
  dovetail_program(example-optics examples/optics/main.cu dovetail::pipeline)
  dovetail_program(example-temporal-filter examples/temporal_filter.cu dovetail::pipeline)
  if(TARGET CUDA::cublas)
    dovetail_program(example-product examples/product/main.cu dovetail::pipeline CUDA::cublas)
  endif()
  if(TARGET CUDA::cublas AND TARGET CUDA::cusolver)
    dovetail_program(example-cholesky examples/cholesky.cu dovetail::pipeline CUDA::cublas CUDA::cusolver)
  endif()
  dovetail_program(example-lessons examples/lessons.cu dovetail::model CUDA::cudart_static)
  dovetail_program(example-kernel-call examples/kernel_call.cu dovetail::memory)
  dovetail_program(example-boids examples/boids/main.cu dovetail::memory)
  dovetail_benchmark(dovetail-bench-library benchmarks/library/main.cpp
    benchmarks/library/costs.cu benchmarks/library/large_tasks.cu benchmarks/library/small_tasks.cu)
  dovetail_benchmark(dovetail-bench benchmarks/main.cpp
    benchmarks/hand_written.cpp benchmarks/kernels.cpp benchmarks/launches.cu benchmarks/merge.cpp benchmarks/mix.cpp
    benchmarks/search.cpp benchmarks/split.cpp)
  target_link_libraries(dovetail-bench-library PRIVATE dovetail::papers)
  target_link_libraries(dovetail-bench PRIVATE dovetail::kernel_studies)
endif()
