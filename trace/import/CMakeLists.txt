find_package(Protobuf CONFIG REQUIRED)
find_package(simdjson REQUIRED)

add_library(optally_import STATIC
  conversions.cpp
  database.cpp
  dialects/capture.cpp
  dialects/chrome_trace.cpp
  dialects/kineto.cpp
  dialects/legacy_autograd.cpp
  dialects/mxnet.cpp
  dialects/nsys.cpp
  dialects/nsys_memory.cpp
  dialects/nsys_report.cpp
  dialects/nsys_warnings.cpp
  dialects/nvprof.cpp
  dialects/onnxruntime.cpp
  dialects/optally_export.cpp
  dialects/refusals.cpp
  dialects/tensorflow_timeline.cpp
  dialects/xla_json.cpp
  dialects/xplane.cpp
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
  rank_names.cpp
  repeats.cpp
  temporary_folder.cpp
  trace_file.cpp
  track_names.cpp
  whole_file.cpp
  written_order.cpp
  xla/cpu_thunks.cpp
  xla/gpu_events.cpp
  xla/hlo_module.cpp
  xla/op_names.cpp
  xla/profile_folder.cpp
  xla/record_operators.cpp
  xla/thread_ranges.cpp
  xla/xla_operators.cpp
  xla/xla_profile.cpp
)
optally_layer(optally_import USES optally_capture optally_graphs optally_isal optally_json optally_normalise)
target_link_libraries(optally_import PRIVATE
  nlohmann_json::nlohmann_json protobuf::libprotobuf simdjson::simdjson SQLite3::SQLite3 Threads::Threads
)
