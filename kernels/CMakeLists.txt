dovetail_library(kernels
  src/catalog.cpp src/run_rooms.cpp src/stand_in.cpp src/tokens.cpp src/version_probes.cpp src/workload_buffers.cpp)
set_source_files_properties(src/catalog.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # The kernels have short names.
target_link_libraries(dovetail_kernels PUBLIC dovetail::streams PRIVATE Threads::Threads)

if(DOVETAIL_HAS_CUDA)
  target_sources(dovetail_kernels PRIVATE
    src/gpu/bound_workload.cpp
    src/gpu/evict.cpp
    src/gpu/evidence.cpp
    src/gpu/jobs.cu
    src/gpu/output_checks.cpp
    src/gpu/stand_in_sizing.cpp
    src/gpu/version_checks.cpp
    src/gpu/workspace.cpp)
  target_link_libraries(dovetail_kernels PUBLIC dovetail::cuda)
  dovetail_unite_folders(dovetail_kernels)
  file(GLOB studies CONFIGURE_DEPENDS src/studies/*.cu)
else()
  set(studies src/studies/without_cuda.cpp)
endif()

# Only the papers and the benchmarks need these.
dovetail_library(kernel_studies ${studies})
target_link_libraries(dovetail_kernel_studies PUBLIC dovetail::kernels)
