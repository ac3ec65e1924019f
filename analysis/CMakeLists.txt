file(GLOB sources CONFIGURE_DEPENDS src/*.cpp src/charts/*.cpp src/explanation/*.cpp src/memory/*.cpp src/report/*.cpp)
dovetail_library(analysis ${sources})
target_link_libraries(dovetail_analysis PUBLIC dovetail::model)
dovetail_uses_headers(dovetail_analysis Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json)

# The scripts are joined in this order, into one scope.
set(web_files page.html page.css data.js memory.js run.js lane.js layout.js painters.js picture.js legend.js
              memory_picture.js refetch_table.js viewer.js pointer.js keys.js tables.js progress.js knobs.js
              question.js main.js)
list(TRANSFORM web_files PREPEND src/report/web/)
dovetail_embed("${CMAKE_CURRENT_BINARY_DIR}/generated/web_files.inc" ${web_files})
target_include_directories(dovetail_analysis PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

file(GLOB sources CONFIGURE_DEPENDS src/trace_readers/*.cpp src/traces/*.cpp)
if(NOT SQLite3_FOUND)
  message(STATUS "Building without the reader of Nsight Systems databases: SQLite is not found")
  list(FILTER sources EXCLUDE REGEX "database.cpp$")
endif()
dovetail_library(traces ${sources})
target_link_libraries(dovetail_traces PUBLIC dovetail::analysis PRIVATE $<TARGET_NAME_IF_EXISTS:SQLite3::SQLite3> ZLIB::ZLIB)
target_compile_definitions(dovetail_traces PRIVATE DOVETAIL_HAS_SQLITE=$<BOOL:${SQLite3_FOUND}>)

# simdjson comes only as a shared library. In a module, it is not needed to start the program on another computer.
find_package(simdjson QUIET)
if(simdjson_FOUND)
  dovetail_module(kineto src/kineto/kineto.cpp)
  target_include_directories(dovetail-kineto PRIVATE src)
  target_link_libraries(dovetail-kineto PRIVATE dovetail::traces fmt::fmt simdjson::simdjson)
  target_link_options(dovetail-kineto PRIVATE LINKER:--exclude-libs,ALL)
else()
  message(STATUS "Building without the reader of JSON traces: simdjson is not found")
endif()
