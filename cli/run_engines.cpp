#include <optally/tracer.h>

#include "cli/run_request.hpp"
#include "cli/saved_outputs.hpp"
#include "cli/temporary_capture.hpp"
#include "cli/terminal.hpp"
#include "runtime/checks/extremes.hpp"
#include "runtime/describe.hpp"
#include "runtime/load/npy.hpp"
#include "runtime/onnxruntime/session.hpp"
#include "trace/capture/reader.hpp"
#include "trace/capture/save.hpp"
#include "trace/export/export.hpp"
#include "trace/import/onnxruntime_run.hpp"

namespace optally::cli {
namespace {

void print_run_warning(const std::string& message) { print_error(message, "optally: warning: "); }

std::optional<SavedOutputs> outputs_to_save(const RunRequest& request, const std::vector<runtime::Value>& outputs,
                                            FileRoles& roles) {
  if (request.outputs_folder.empty()) return std::nullopt;
  return SavedOutputs(request.outputs_folder, outputs, request.force, roles);
}

/// Leaves ONNX Runtime's profile at `profile`, and returns the run's properties.
std::map<std::string, std::string> profile_on_onnxruntime(const RunRequest& request, FileRoles& roles,
                                                          const std::filesystem::path& profile) {
  const runtime::SessionOptions& options = request.session;
  runtime::ort::Session session({options.graph,
                                 {options.dims, runtime::read_npy_files(options.input_files)},
                                 options.device,
                                 options.threads,
                                 options.optimize},
                                profile);
  const std::optional<SavedOutputs> outputs = outputs_to_save(request, session.outputs(), roles);
  std::filesystem::rename(session.run(request.warmup, request.iterations), profile);

  std::map<std::string, std::string> properties = session.properties();
  if (!request.label.empty()) properties["label"] = request.label;
  if (const runtime::Value* const bad = runtime::find_non_finite(session.outputs())) {
    print_run_warning(properties["not_finite"] = fmt::format("the output '{}' is not finite", bad->name));
  }
  if (outputs) {
    outputs->write();
    for (const std::string& name : session.other_outputs()) {
      print_run_warning(fmt::format("the output '{}' is not saved, since it is no tensor of a supported type", name));
    }
  }
  return properties;
}

/// ONNX Runtime falls back to the CPU node by node, and may do so for all of them.
void require_provider(const trace::Catalog& run) {
  const auto providers = run.properties.find("providers");
  if (run.properties.at("backend") == "cuda" && providers != run.properties.end() &&
      providers->second.find("CUDAExecutionProvider") == std::string::npos) {
    throw ops::DeviceError("ONNX Runtime ran no node of this model on the GPU; --device cpu runs on the CPU");
  }
}

}  // namespace

void run_on_optally(const RunRequest& request, FileRoles& roles, ReportPrinter& printer) {
  std::optional<trace::OutputFile> capture;
  if (!request.capture.empty()) capture.emplace(request.capture, request.force);

  runtime::check_tracer(optally_init(nullptr));
  if (!request.label.empty()) runtime::set_property("label", request.label);
  runtime::check_tracer(optally_start());
  {
    runtime::Session session(request.session);
    const std::optional<SavedOutputs> outputs = outputs_to_save(request, session.outputs(), roles);
    session.run(request.warmup, request.iterations);
    runtime::check_tracer(optally_stop());
    if (const std::string problem = session.diagnose(); !problem.empty()) print_run_warning(problem);
    if (outputs) outputs->write();
  }
  const auto print_report = [&] { printer.print(*trace::open_capture(optally_capture_path())); };
  if (capture) {
    trace::save_capture(optally_capture_path(), *capture);
    print_report();
  } else {
    // The tracer's own file goes with this process, and a report that fails should not cost the run.
    TemporaryCapture temporary;
    trace::OutputFile copy(temporary.path(), false);
    trace::save_capture(optally_capture_path(), copy);
    temporary.keep_if_interrupted();
    temporary.remove_after(print_report);
  }
}

void run_on_onnxruntime(const RunRequest& request, FileRoles& roles, ReportPrinter& printer) {
  if (!request.capture.empty()) const trace::OutputFile trial(request.capture, request.force);
  TemporaryCapture profile;
  const std::map<std::string, std::string> properties = profile_on_onnxruntime(request, roles, profile.path());
  profile.keep_if_interrupted();
  profile.remove_after([&] {
    const auto source = trace::open_onnxruntime_run(profile.path(), request.warmup, properties);
    require_provider(source->catalog());
    if (!request.capture.empty()) trace::export_trace(*source, request.capture, request.force);
    printer.print(*source);
  });
}

}  // namespace optally::cli
