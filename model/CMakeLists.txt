file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
dovetail_library(model ${sources})
dovetail_path_from_program(modules "${DOVETAIL_MODULE_FOLDER}")
target_compile_definitions(dovetail_model PRIVATE "DOVETAIL_MODULE_FOLDER=\"${modules}\"")
target_link_libraries(dovetail_model PRIVATE ${CMAKE_DL_LIBS})
dovetail_uses_headers(dovetail_model Boost::headers nlohmann_json::nlohmann_json)

if(NOT PROJECT_IS_TOP_LEVEL AND CMAKE_VERSION VERSION_LESS 3.25.2) # It does not know that nvcc takes C++20.
  target_compile_options(dovetail_model INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
endif()
