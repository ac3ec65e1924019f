# What is installed beside the program, and what `find_package(dovetail)` finds: there, and in the build folder too.

include(CMakePackageConfigHelpers)

# The first seven are public, and the others are what those link.
set(libraries model scheduler analysis memory pipeline kernels experiments cupti streams workers)
if(DOVETAIL_HAS_CUDA)
  list(APPEND libraries cuda)
endif()
list(TRANSFORM libraries PREPEND dovetail_)
add_custom_target(dovetail-libraries)
add_dependencies(dovetail-libraries ${libraries})

install(TARGETS ${libraries} EXPORT dovetail INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")

# The public headers, and of those in internal/ and detail/ only what they include.
set(layers model scheduler analysis backend kernels experiments)
list(TRANSFORM layers APPEND "/include/dovetail/*/*.*")
file(GLOB headers CONFIGURE_DEPENDS ${layers})
set(unread ${headers})
while(unread)
  list(POP_FRONT unread header)
  string(REGEX REPLACE ".*/include/(dovetail/.*)/[^/]+$" "\\1" folder "${header}")
  install(FILES "${header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/${folder}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(STRINGS "${header}" lines REGEX "^#include \"dovetail/")
  list(TRANSFORM lines REPLACE ".*\"(dovetail/([^/]+)/.*)\".*" "${PROJECT_SOURCE_DIR}/\\2/include/\\1")
  foreach(included IN LISTS lines)
    if(EXISTS "${included}" AND NOT included IN_LIST headers)
      list(APPEND headers "${included}")
      list(APPEND unread "${included}")
    endif()
  endforeach()
endwhile()
install(DIRECTORY "${PROJECT_BINARY_DIR}/include/" TYPE INCLUDE)

install(EXPORT dovetail NAMESPACE dovetail:: FILE dovetail-targets.cmake DESTINATION "${DOVETAIL_PACKAGE_FOLDER}")
export(EXPORT dovetail NAMESPACE dovetail:: FILE dovetail-targets.cmake)
write_basic_package_version_file(dovetail-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/dovetail-config.cmake.in dovetail-config.cmake @ONLY)
configure_file(cmake/dovetail-plugin.cmake . COPYONLY)
foreach(file config config-version plugin)
  install(FILES "${PROJECT_BINARY_DIR}/dovetail-${file}.cmake" DESTINATION "${DOVETAIL_PACKAGE_FOLDER}")
endforeach()

install(FILES CHANGELOG.md README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
