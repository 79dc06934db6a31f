optally_test(ops SOURCES indexer_test.cpp kernels_test.cpp onednn_test.cpp tuning_test.cpp LIBRARIES optally_ops_cpu)
optally_unity_build(test_ops)
add_test(NAME ops_avx2 COMMAND test_ops [packing])
set_tests_properties(ops_avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
optally_pytest(operators test_nodes.py test_operators.py test_loading.py test_dimensions.py test_optimize.py test_precision.py
  test_wrong_results.py)
optally_pytest(models test_models.py)

if(OPTALLY_CUDA)
  optally_test(cuda_host
    SOURCES blas_plan_test.cpp cuda_convolution_test.cpp cuda_fixture.cpp cuda_gemm_test.cpp cuda_kernels_test.cpp
    LIBRARIES emulated_backend optally_ops_cpu)
  optally_unity_build(test_cuda_host)
  add_executable(plan_convolutions plan_convolutions.cpp)
  target_link_libraries(plan_convolutions PRIVATE emulated_backend optally_runtime_load)
endif()

add_library(broken_driver MODULE broken_driver.c)
set_target_properties(broken_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/broken_driver)
