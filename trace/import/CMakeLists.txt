find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)

add_library(optally_import STATIC
  database.cpp
  dialects/capture.cpp
  dialects/chrome_trace.cpp
  dialects/kineto.cpp
  dialects/legacy_autograd.cpp
  dialects/mxnet.cpp
  dialects/nsys.cpp
  dialects/nvprof.cpp
  dialects/onnxruntime.cpp
  dialects/optally_export.cpp
  dialects/refusals.cpp
  dialects/tensorflow_timeline.cpp
  external_ids.cpp
  gpu_tables.cpp
  input.cpp
  json_edges.cpp
  json_repair.cpp
  json_splitter.cpp
  json_stream.cpp
  json_tokens.cpp
  json_values.cpp
  merged_ranks.cpp
  onnxruntime_run.cpp
  open.cpp
  pid_label.cpp
  python_frames.cpp
  pytorch_event.cpp
  repeats.cpp
  trace_file.cpp
  track_names.cpp
  written_order.cpp
)
optally_layer(optally_import USES optally_capture optally_graphs optally_isal optally_json optally_normalise)
target_link_libraries(optally_import PRIVATE
  nlohmann_json::nlohmann_json simdjson::simdjson SQLite3::SQLite3 Threads::Threads
)
