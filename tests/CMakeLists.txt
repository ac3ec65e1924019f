find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
if(NOT DOVETAIL_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "_cuda_test.cpp$")
endif()

if(NOT SQLite3_FOUND OR NOT TARGET dovetail-kineto)
  list(FILTER sources EXCLUDE REGEX "/traces/[^/]+$|/corpus_test.cpp$")
  add_test(NAME traces.need_simdjson_and_sqlite COMMAND sh -c "exit 77")
  set_tests_properties(traces.need_simdjson_and_sqlite PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_executable(dovetail-tests ${sources})
set_target_properties(dovetail-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_link_libraries(dovetail-tests PRIVATE
  dovetail::cli dovetail::papers dovetail::workers GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json
  $<TARGET_NAME_IF_EXISTS:SQLite3::SQLite3> ZLIB::ZLIB)

# Test bodies compile sooner unoptimised. The linker keeps the first copy of each inline function, so the libraries go
# before them, or they would run at a third of their speed.
target_compile_options(dovetail-tests PRIVATE $<$<CONFIG:Release>:-O0>)
set(archives model scheduler analysis traces kernels experiments whatif lessons cli)
list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:dovetail_\\0>")
target_link_options(dovetail-tests PRIVATE -Wl,--whole-archive ${archives} -Wl,--no-whole-archive)
dovetail_warnings(dovetail-tests)
dovetail_unite_folders(dovetail-tests)

add_subdirectory(scheduler/plugins)
add_subdirectory(backend/library)
add_subdirectory(fuzz/libfuzzer)

# Tests find their data from the project's root.
gtest_discover_tests(dovetail-tests WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
add_test(NAME docs.commands_run
         COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/docs/run_commands.sh" "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")

if(NOT DOVETAIL_SANITIZE) # The manual's projects would have to be built with the sanitizers too.
  add_subdirectory(install)
  add_test(NAME manual.a_policy_is_written_from_an_empty_folder
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/docs/write_a_policy.sh" "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
  # These crash on purpose and limit the address space, neither of which a sanitizer allows.
  foreach(name interruptions plugins progress)
    add_test(NAME process.${name}
             COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/process/${name}.sh" "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
  endforeach()
  set_tests_properties(process.progress PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_test(NAME report.in_a_browser COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/report/run.sh" $<TARGET_FILE:dovetail>)
set_tests_properties(report.in_a_browser PROPERTIES SKIP_RETURN_CODE 77)

# An example checks its own results, and exits with 3 where there is no GPU.
function(example_test name)
  add_test(NAME on_gpu.${name} COMMAND ${ARGN})
  set_tests_properties(on_gpu.${name} PROPERTIES SKIP_RETURN_CODE 3)
endfunction()

if(DOVETAIL_HAS_CUDA)
  example_test(users_merge_their_own_device_functions example-merged-jobs)
  example_test(pipeline_example example-pipeline)
  example_test(pipeline_under_a_plugin example-pipeline --plugin $<TARGET_FILE:sample-plugin> --policy backwards)
  example_test(pipeline_under_auto example-pipeline --policy auto:budget=100us)
  example_test(kernel_call_example example-kernel-call)
  example_test(plain_cuda_of_the_lessons example-lessons)
  example_test(optics_sweep example-optics 3000)
  example_test(temporal_filter example-temporal-filter 20 100000)
  if(TARGET example-product)
    example_test(out_of_core_product example-product 1536 256 12)
  endif()
  if(TARGET example-cholesky)
    example_test(out_of_core_cholesky example-cholesky 2048 256 8)
  endif()
  foreach(search grid brute-force shared-memory)
    example_test(boids_${search} example-boids ${search} 3001 30)
  endforeach()
endif()
