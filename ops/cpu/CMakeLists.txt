find_package(dnnl 3 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(optally_cpu_kernels OBJECT ${kernel_sources} tiles.cpp)
optally_unity_build(optally_cpu_kernels)
# In the same file, its loads and stores would be inlined into every kernel, which takes minutes to compile.
set_source_files_properties(tiles.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(optally_cpu_kernels PRIVATE optally_ops_kernels OpenMP::OpenMP_CXX)
# No result changes without errno and traps, but loops with square roots or conditions then vectorise.
target_compile_options(optally_cpu_kernels PRIVATE
  -O2 -ffp-contract=fast -fno-math-errno -fno-trapping-math -Wno-maybe-uninitialized)

# The CPU back end: oneDNN, and our own kernels for the rest.
add_library(optally_ops_cpu STATIC
  attention.cpp
  backend.cpp
  ceilings.cpp
  contention.cpp
  convolution.cpp
  dilated_gradient.cpp
  gemm.cpp
  gemv.cpp
  keep_nan.cpp
  kernels.cpp
  onednn.cpp
  post_ops.cpp
  primitives.cpp
  winograd.cpp
)
optally_layer(optally_ops_cpu USES optally_ops_kernels)
target_link_libraries(optally_ops_cpu PRIVATE optally_cpu_kernels DNNL::dnnl OpenMP::OpenMP_CXX)
# These need vectorised FMA instructions in any kind of build.
set_source_files_properties(ceilings.cpp gemv.cpp winograd.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")
