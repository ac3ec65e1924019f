# A user's shared library that includes every public header and links every library, and a program that calls it.
cmake_minimum_required(VERSION 3.25)
project(all_libraries LANGUAGES CXX)

set(parts model scheduler analysis memory pipeline kernels experiments)
find_package(dovetail REQUIRED COMPONENTS ${parts})
find_package(dovetail REQUIRED) # As another part of the project might.

set(checkout "${CMAKE_CURRENT_SOURCE_DIR}/../../..")
file(GLOB headers "${checkout}/*/include/dovetail/*/*.hpp")
list(TRANSFORM headers REPLACE ".*/include/(.*)" "#include <\\1>\n")
file(WRITE "${PROJECT_BINARY_DIR}/public_headers.hpp" ${headers})

add_library(user SHARED user.cpp)
target_include_directories(user PRIVATE "${PROJECT_BINARY_DIR}")
list(TRANSFORM parts PREPEND dovetail::)
target_link_libraries(user PRIVATE ${parts})
target_link_options(user PRIVATE LINKER:--no-undefined)

file(WRITE "${PROJECT_BINARY_DIR}/main.cpp" "bool all_answer();\nint main() { return all_answer() ? 0 : 1; }\n")
add_executable(all-libraries "${PROJECT_BINARY_DIR}/main.cpp")
target_link_libraries(all-libraries PRIVATE user)
