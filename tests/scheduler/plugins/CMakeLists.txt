foreach(name sample searching stale unruly)
  dovetail_add_plugin(${name} ${name}.cpp)
  set_target_properties(${name}-plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test-plugins")
  dovetail_warnings(${name}-plugin)
endforeach()

# They lie in test-plugins/ beside the test program, so that the two can be moved together.
function(uses_test_plugins target)
  add_dependencies(${target} sample-plugin searching-plugin stale-plugin unruly-plugin)
endfunction()

uses_test_plugins(dovetail-tests)
