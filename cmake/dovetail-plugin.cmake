# dovetail_add_plugin(NAME SOURCES...) makes NAME.so, which `dovetail --plugin` loads.
function(dovetail_add_plugin name)
  add_library(${name}-plugin MODULE ${ARGN})
  target_link_libraries(${name}-plugin PRIVATE dovetail::scheduler)
  set_target_properties(${name}-plugin PROPERTIES OUTPUT_NAME ${name} PREFIX "" CXX_VISIBILITY_PRESET hidden)
  # A build folder's libraries also hold code for link-time optimisation, which only their own compiler can read.
  target_link_options(${name}-plugin PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
endfunction()
