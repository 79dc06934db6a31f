find_package(CLI11 2.7 REQUIRED)

# CLI11's implementation is compiled once here instead of in every command's file.
file(CONFIGURE OUTPUT cli11.cpp CONTENT [[
#include <CLI/CLI.hpp>
#include <CLI/impl/App_inl.hpp>
#include <CLI/impl/Argv_inl.hpp>
#include <CLI/impl/Config_inl.hpp>
#include <CLI/impl/Encoding_inl.hpp>
#include <CLI/impl/ExtraValidators_inl.hpp>
#include <CLI/impl/Formatter_inl.hpp>
#include <CLI/impl/Option_inl.hpp>
#include <CLI/impl/Split_inl.hpp>
#include <CLI/impl/StringTools_inl.hpp>
#include <CLI/impl/TypeTools_inl.hpp>
#include <CLI/impl/Validators_inl.hpp>
]])

add_executable(optally
  ${CMAKE_CURRENT_BINARY_DIR}/cli11.cpp
  capture.cpp
  capture_names.cpp
  captures.cpp
  child.cpp
  cupti_trial.cpp
  diff.cpp
  doctor.cpp
  file_roles.cpp
  inputs.cpp
  launch.cpp
  export.cpp
  main.cpp
  record.cpp
  nvprof.cpp
  nvprof_log.cpp
  nvprof_options.cpp
  paused_run.cpp
  report.cpp
  report_options.cpp
  run.cpp
  run_engines.cpp
  run_folder_owner.cpp
  saved_outputs.cpp
  self_test.cpp
  self_test_work.cpp
  temporary_capture.cpp
  terminal.cpp
  training_options.cpp
)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/cli11.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(optally PRIVATE CLI11_COMPILE OPTALLY_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and CLI11's templates are slow to optimise.
target_compile_options(optally PRIVATE -O1)
optally_layer(optally
  USES optally_report_request optally_runtime optally_runtime_onnxruntime optally_tracer_core
)
target_link_libraries(optally PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json optally_tracer)
