# build/emulated is a tree like an installed one, with the ordinary program and the emulated device in place of a GPU.
# Nothing here is ever installed.
find_package(Boost CONFIG REQUIRED COMPONENTS context)
find_package(dnnl 3 REQUIRED)
set(tree ${PROJECT_BINARY_DIR}/emulated)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O2>)
include_directories(SYSTEM $<TARGET_PROPERTY:optally_tracer_core,INTERFACE_INCLUDE_DIRECTORIES>)

target_sources(stand_in_driver PRIVATE driver.cpp driver_stubs.c)

# The CUDA runtime and the threads of kernels. The real runtime is linked only for its error texts.
add_library(emulated_runtime STATIC memory.cpp runtime.cpp symbols.cpp threads.cpp)
optally_unity_build(emulated_runtime)
target_link_libraries(emulated_runtime PUBLIC stand_in_driver fmt::fmt CUDA::cudart PRIVATE Boost::context)

# emulate_cuda(TARGET) has the host's compiler build the target's CUDA sources for the emulated device.
function(emulate_cuda target)
  get_target_property(sources ${target} SOURCES)
  set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
  target_compile_options(${target} PRIVATE -O1 "SHELL:-include tests/emulator/cuda_cpp.hpp"
    -fsanitize=alignment -fno-sanitize-recover=all -Wno-unknown-pragmas -Wno-maybe-uninitialized)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

get_target_property(kernels optally_cuda_kernels SOURCES)
add_library(emulated_kernels OBJECT ${kernels})
emulate_cuda(emulated_kernels)
optally_unity_build(emulated_kernels)
target_link_libraries(emulated_kernels PRIVATE optally_cuda_host)
set_target_properties(emulated_kernels PROPERTIES UNITY_BUILD_BATCH_SIZE 10)

add_library(emulated_libraries OBJECT cublas.cpp cudnn.cpp cudnn_interpreter.cpp tensors.cpp)
optally_unity_build(emulated_libraries)
target_compile_options(emulated_libraries PRIVATE -mf16c)
target_link_libraries(emulated_libraries PRIVATE optally_cuda_host DNNL::dnnl)

# The whole CUDA back end, on the emulated device.
add_library(emulated_backend INTERFACE)
target_link_libraries(emulated_backend INTERFACE $<TARGET_OBJECTS:emulated_kernels> $<TARGET_OBJECTS:emulated_libraries>
  optally_cuda_host emulated_runtime DNNL::dnnl ${CMAKE_DL_LIBS})
add_dependencies(emulated_backend emulated_kernels emulated_libraries)

add_library(emulated_module MODULE ${PROJECT_SOURCE_DIR}/ops/cuda/module.cpp)
target_link_libraries(emulated_module PRIVATE emulated_backend)
target_link_options(emulated_module PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
set_target_properties(emulated_module PROPERTIES
  OUTPUT_NAME optally_cuda LIBRARY_OUTPUT_DIRECTORY ${tree}/lib EXPORT_COMPILE_COMMANDS OFF)

# The program finds the back end beside its own file, so a link will not do.
add_custom_command(OUTPUT ${tree}/bin/optally DEPENDS optally
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:optally> ${tree}/bin/optally)
configure_file(emulate.sh ${tree}/emulate @ONLY)
add_custom_target(emulated ALL DEPENDS ${tree}/bin/optally emulated_module stand_in_cupti12 stand_in_cupti13)

add_executable(emulator_faults faults.cu)
emulate_cuda(emulator_faults)
target_link_libraries(emulator_faults PRIVATE optally_cuda_host emulated_runtime ${CMAKE_DL_LIBS})
optally_pytest(emulator test_emulator.py test_other_machines.py)

# emulated_pytest(NAME KEYWORDS FILE...) runs those tests of the CUDA back end that also match pytest's -k KEYWORDS.
function(emulated_pytest name keywords)
  add_test(NAME emulated_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests
    COMMAND ${tree}/emulate ${OPTALLY_TEST_PYTHON} -m pytest -q -k "cuda and (${keywords})" ${ARGN})
  optally_suite(emulated_${name} OPTALLY_REQUIRE_GPU=1 XDG_CACHE_HOME=${tree}/cache)
endfunction()
emulated_pytest(operators cuda
  ops/test_loading.py ops/test_nodes.py ops/test_operators.py ops/test_optimize.py ops/test_precision.py
  ops/test_dimensions.py ops/test_wrong_results.py)
emulated_pytest(reports cuda cli/test_doctor.py cli/test_graph_tables.py cli/test_onnxruntime.py cli/test_run.py)
# The other networks would add ten minutes, and are left to ./dev gpu-rehearsal.
emulated_pytest(models "case or sample-resnet18 or dynamo-bert or graph_to_report" ops/test_models.py)
emulated_pytest(training "not resnet" train)

add_subdirectory(rehearsal)
