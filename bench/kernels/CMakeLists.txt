if(OPTALLY_CUDA)
  optally_benchmark(kernel_launches SOURCES kernel_launches.cpp
    LIBRARIES optally_cuda_kernels nlohmann_json::nlohmann_json)
  target_link_options(bench_kernel_launches PRIVATE LINKER:--wrap=cudaLaunchKernel,--wrap=__cudaRegisterFunction)
else()
  add_custom_target(bench_kernel_launches)  # ./dev asks for it by name.
endif()
