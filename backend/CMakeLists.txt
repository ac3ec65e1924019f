# A target for each subfolder, so that a program links only what it uses.
dovetail_library(workers cpu/worker_pool.cpp)
target_link_libraries(dovetail_workers PUBLIC Threads::Threads)

# SimGrid brings 33 MB of libraries, so only a module links it, and that is loaded on demand.
dovetail_library(simgrid simgrid/loader.cpp)
target_link_libraries(dovetail_simgrid PUBLIC dovetail::model)
target_compile_definitions(dovetail_simgrid PRIVATE DOVETAIL_HAS_SIMGRID=$<BOOL:${DOVETAIL_HAS_SIMGRID}>)

if(DOVETAIL_HAS_SIMGRID)
  dovetail_module(simgrid simgrid/platform.cpp simgrid/simgrid_clock.cpp)
  target_link_libraries(dovetail-simgrid PRIVATE PkgConfig::simgrid)
  target_compile_options(dovetail-simgrid PRIVATE -Wno-deprecated-declarations) # Each release renames a few.
endif()

# All above the driver is plain C++, and is built and tested without CUDA too.
dovetail_library(streams
  streams/binding.cpp streams/event_clock.cpp streams/issuing_threads.cpp streams/job_table.cpp
  streams/recorder.cpp streams/room_pool.cpp streams/stream_device.cpp)
target_link_libraries(dovetail_streams PUBLIC dovetail::model dovetail::workers)
target_compile_definitions(dovetail_streams PRIVATE "DOVETAIL_VERSION=\"${PROJECT_VERSION}\"")

dovetail_library(memory memory/deferred_release.cpp memory/gpu.cpp memory/gpu_state.cpp)
target_link_libraries(dovetail_memory PUBLIC dovetail::streams)

file(GLOB sources CONFIGURE_DEPENDS pipeline/*.cpp)
dovetail_library(pipeline ${sources})
target_link_libraries(dovetail_pipeline PUBLIC dovetail::memory dovetail::scheduler)
dovetail_uses_headers(dovetail_pipeline Boost::headers)

if(NOT DOVETAIL_HAS_CUDA)
  target_sources(dovetail_memory PRIVATE cuda/without_cuda.cpp)
  dovetail_library(cupti cupti/without_cuda.cpp)
else()
  dovetail_library(cuda cuda/card_part.cpp cuda/copy_kernel.cu cuda/cuda_driver.cpp cuda/gpu_context.cpp cuda/handles.cpp)
  target_link_libraries(dovetail_cuda PUBLIC dovetail::streams CUDA::cudart_static)
  target_link_libraries(dovetail_memory PUBLIC dovetail::cuda)

  # CUPTI comes only as a shared library. It is loaded on demand, so that the program starts without the toolkit.
  dovetail_library(cupti cupti/library.cpp cupti/tracer.cpp)
  dovetail_uses_headers(dovetail_cupti CUDA::cupti CUDA::toolkit)
  target_link_libraries(dovetail_cupti PRIVATE ${CMAKE_DL_LIBS})
  cmake_path(GET CUDA_cupti_LIBRARY PARENT_PATH cupti_folder)
  target_compile_definitions(dovetail_cupti PRIVATE "DOVETAIL_CUPTI_FOLDER=\"${cupti_folder}\"")
endif()
target_link_libraries(dovetail_cupti PUBLIC dovetail::model)
