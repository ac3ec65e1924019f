# The library for applications is tested by programs that link only what an application does.
function(library_tests name prefix)
  add_executable(${name} ${ARGN} ../../support/scratch_folder.cpp)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE dovetail::pipeline dovetail::analysis GTest::gmock GTest::gtest_main)
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O0>)
  dovetail_warnings(${name})
  dovetail_unite_folders(${name})
  gtest_discover_tests(${name} TEST_PREFIX ${prefix} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

library_tests(dovetail-library-tests library.
  binding_test.cpp event_clock_test.cpp failure_test.cpp fake_driver.cpp handles_test.cpp memory_test.cpp pieces_test.cpp
  pipeline_test.cpp queueing_test.cpp sharing_test.cpp stream_device_test.cpp)
uses_test_plugins(dovetail-library-tests)
if(DOVETAIL_HAS_CUDA)
  library_tests(dovetail-library-gpu-tests on_gpu. on_gpu.cu)
endif()
