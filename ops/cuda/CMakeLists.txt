find_path(OPTALLY_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
find_library(OPTALLY_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
find_path(OPTALLY_CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h REQUIRED)

# Apart from the kernels and the CUDA runtime, so that tests can link it to stand-ins for those.
add_library(optally_cuda_host STATIC
  attention.cpp
  backend.cpp
  blas_call.cpp
  context.cpp
  convolution.cpp
  cudnn_epilogue.cpp
  cudnn_graph.cpp
  matrix_product.cpp
  staging.cpp
  stream.cpp
)
target_include_directories(optally_cuda_host SYSTEM
  PUBLIC ${OPTALLY_CUDNN_INCLUDE_DIR} PRIVATE ${OPTALLY_CUDNN_FRONTEND_INCLUDE_DIR})
target_link_libraries(optally_cuda_host
  PUBLIC optally_ops_core CUDA::cublasLt ${OPTALLY_CUDNN_LIBRARY}
  PRIVATE CUDA::nvrtc)  # The frontend refers to it.
list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
set_source_files_properties(backend.cpp PROPERTIES COMPILE_DEFINITIONS OPTALLY_CUDA_ARCHITECTURES="${architectures}")
set_source_files_properties(cudnn_graph.cpp PROPERTIES
  COMPILE_DEFINITIONS CUDNN_FRONTEND_SKIP_JSON_LIB COMPILE_OPTIONS -O1)

list(APPEND kernel_sources kernels/pooling_2d.cpp kernels/single_function.cpp)
list(TRANSFORM kernel_sources PREPEND ../)
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CUDA)
add_library(optally_cuda_kernels STATIC kernels.cu ${kernel_sources})
target_compile_options(optally_cuda_kernels PRIVATE --expt-relaxed-constexpr)
set_target_properties(optally_cuda_kernels PROPERTIES
  CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON CUDA_VISIBILITY_PRESET hidden
  EXPORT_COMPILE_COMMANDS OFF)  # clang-tidy checks the same sources with the CPU's commands, and cannot read nvcc's.
target_link_libraries(optally_cuda_kernels PUBLIC optally_cuda_host CUDA::cudart_static)

add_library(optally_cuda MODULE module.cpp)
target_link_libraries(optally_cuda PRIVATE optally_cuda_host optally_cuda_kernels)
target_link_options(optally_cuda PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
