# What the program knows of its own build, and the completion scripts, which it both embeds and installs.

dovetail_embed("${CMAKE_CURRENT_BINARY_DIR}/generated/completions.inc"
  setup/completion.bash setup/completion.fish setup/completion.zsh)
install(FILES setup/completion.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME dovetail)
install(FILES setup/completion.fish DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d" RENAME dovetail.fish)
# Under /usr, Debian's zsh reads only vendor-completions; under other prefixes, zsh reads site-functions.
string(CONFIGURE [[
  set(folder "@CMAKE_INSTALL_DATADIR@/zsh/site-functions")
  if(CMAKE_INSTALL_PREFIX MATCHES "/usr$" AND EXISTS /etc/debian_version)
    set(folder "@CMAKE_INSTALL_DATADIR@/zsh/vendor-completions")
  endif()
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  file(INSTALL "@CMAKE_CURRENT_LIST_DIR@/completion.zsh" DESTINATION "${folder}" RENAME _dovetail)]] code @ONLY)
install(CODE "${code}")

set(cuda_version "")
set(cuda_architectures "")
if(DOVETAIL_HAS_CUDA)
  set(cuda_version "${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}")
  list(JOIN CMAKE_CUDA_ARCHITECTURES ", " cuda_architectures)
endif()
set(simgrid_version "")
if(DOVETAIL_HAS_SIMGRID)
  set(simgrid_version "${simgrid_VERSION}")
endif()
get_directory_property(simdjson_version DIRECTORY "${PROJECT_SOURCE_DIR}/analysis" DEFINITION simdjson_VERSION)
dovetail_path_from_program(package_folder "${DOVETAIL_PACKAGE_FOLDER}")
configure_file(setup/this_build.cpp.in generated/this_build.cpp @ONLY)
