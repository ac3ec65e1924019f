file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
dovetail_library(scheduler ${sources})
target_link_libraries(dovetail_scheduler PUBLIC dovetail::model PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(dovetail_scheduler PUBLIC "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>")
