find_package(ONNX 1.22 REQUIRED)

# Reads ONNX models, JSON graphs and .npy files. In runtime/, only this layer sees libonnx, protobuf and JSON.
add_library(optally_runtime_load STATIC
  bind_inputs.cpp
  build_graph.cpp
  check_nodes.cpp
  choose_trained.cpp
  dimension_formula.cpp
  dimensions.cpp
  einsum.cpp
  external_data.cpp
  generate_inputs.cpp
  graph_assembler.cpp
  input_file.cpp
  json_field.cpp
  json_tensor.cpp
  json_text.cpp
  load.cpp
  module_scopes.cpp
  npy.cpp
  read_json.cpp
  read_onnx.cpp
  rewrite.cpp
  sequences.cpp
  supported.cpp
  tensor_proto.cpp
)
optally_layer(optally_runtime_load USES optally_runtime_graph optally_ops_cpu)
target_link_libraries(optally_runtime_load PRIVATE nlohmann_json::nlohmann_json ONNX::onnx protobuf::libprotobuf)
