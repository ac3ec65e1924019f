# A plug-in links its own copy of these libraries and works on the program's objects with it. So the two must agree in
# every header, and the interface's version is a digest of them all.
file(GLOB_RECURSE interface_headers CONFIGURE_DEPENDS model/include/*.hpp scheduler/include/*.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${interface_headers})
include(cmake/digest.cmake)
dovetail_digest(digest ${interface_headers})
string(SUBSTRING "${digest}" 0 8 digest)
file(CONFIGURE OUTPUT include/dovetail/scheduler/internal/plugin_interface.hpp
     CONTENT "#pragma once\n\n#define DOVETAIL_PLUGIN_INTERFACE \"${PROJECT_VERSION}+${digest}\"\n")

include(cmake/dovetail-plugin.cmake)
