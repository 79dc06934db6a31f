# The second engine. Only ONNX Runtime's header is needed to build; its library is loaded on demand.
find_path(OPTALLY_ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

add_library(optally_runtime_onnxruntime STATIC find_library.cpp library.cpp session.cpp)
optally_layer(optally_runtime_onnxruntime USES optally_ops optally_runtime_load)
target_include_directories(optally_runtime_onnxruntime SYSTEM PRIVATE ${OPTALLY_ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(optally_runtime_onnxruntime PRIVATE ${CMAKE_DL_LIBS})
