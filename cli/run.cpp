#include "cli/api_option.hpp"
#include "cli/run_request.hpp"
#include "cli/training_options.hpp"
#include "ops/core/error.hpp"
#include "ops/core/require.hpp"
#include "runtime/load/parse_number.hpp"

namespace optally::cli {
namespace {

using ops::require;
using runtime::parse_number;

constexpr int max_threads = 1024;
constexpr int max_iterations = 1'000'000'000;

const std::map<std::string, ops::DType> precisions = {{"fp32", ops::DType::float32},
                                                      {"tf32", ops::DType::float32},
                                                      {"fp16", ops::DType::float16},
                                                      {"bf16", ops::DType::bfloat16}};

struct RunOptions {
  std::string graph;
  std::string engine = "optally";
  std::string device = "auto";
  std::string dtype;
  bool optimize = false;
  int iterations = 20;
  int warmup = 3;
  int threads = 0;
  std::vector<std::string> dims;
  std::vector<std::string> inputs;
  std::string outputs_folder;
  std::string capture;
  std::string label;
  std::shared_ptr<const std::optional<runtime::TrainingOptions>> training;
};

ops::DeviceChoice parse_device(const RunOptions& options) {
  using Kind = ops::DeviceChoice::Kind;
  const std::string& text = options.device;
  const ops::BackendOptions backend{.allow_tf32 = options.dtype == "tf32", .tune = options.optimize};
  if (text == "auto" || text == "cpu") return {text == "cpu" ? Kind::cpu : Kind::automatic, 0, backend};
  const auto gpu = text == "cuda" ? 0 : text.starts_with("cuda:") ? parse_number<int>(text.substr(5)) : std::nullopt;
  require(gpu >= 0, "--device is '{}'; it must be auto, cpu, cuda or cuda:N", text);
  return {Kind::cuda, *gpu, backend};
}

/// Splits each NAME=VALUE at its first '='.
std::map<std::string, std::string> parse_assignments(const std::vector<std::string>& texts, std::string_view form) {
  std::map<std::string, std::string> values;
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    require(equals != std::string::npos, "'{}' is not of the form {}", text, form);
    const std::string name = text.substr(0, equals);
    require(values.emplace(name, text.substr(equals + 1)).second, "{} is given twice for '{}'", form, name);
  }
  return values;
}

runtime::SessionOptions session_options(const RunOptions& options) {
  runtime::SessionOptions result{.graph = options.graph,
                                 .device = parse_device(options),
                                 .threads = options.threads,
                                 .optimize = options.optimize,
                                 .training = *options.training,
                                 .keep_results = !options.outputs_folder.empty()};
  if (!options.dtype.empty()) result.precision = precisions.at(options.dtype);
  for (const auto& [name, text] : parse_assignments(options.dims, "--dim NAME=SIZE")) {
    const auto size = parse_number<int64_t>(text);
    require(size >= 0, "--dim {}={}: the size must be a whole number of 0 or more", name, text);
    result.dims[name] = *size;
  }
  for (const auto& [name, path] : parse_assignments(options.inputs, "--input NAME=FILE.npy")) {
    result.input_files[name] = path;
  }
  return result;
}

int run(const RunOptions& options, const ReportOptions& report) try {
  const bool on_onnxruntime = options.engine == "onnxruntime";
  require(!on_onnxruntime || !*options.training,
          "--train needs optally's own engine; ONNX Runtime runs only inference");
  require(!on_onnxruntime || options.dtype.empty() || options.dtype == "tf32",
          "--dtype {} needs optally's own engine; ONNX Runtime keeps the types that the file has", options.dtype);
  const RunRequest request{.session = session_options(options),
                           .warmup = options.warmup,
                           .iterations = options.iterations,
                           .outputs_folder = options.outputs_folder,
                           .capture = options.capture,
                           .label = options.label,
                           .force = report.force};
  FileRoles roles;
  roles.add_input("the graph", options.graph);
  for (const auto& [name, path] : request.session.input_files) roles.add_input("--input", path);
  roles.add_output("-o", options.capture);
  roles.add_output("--log-file", report.log_file);
  ReportPrinter printer(report, stdout);
  if (on_onnxruntime) {
    run_on_onnxruntime(request, roles, printer);
  } else {
    run_on_optally(request, roles, printer);
  }
  return status::success;
} catch (const ops::DeviceError& error) {
  // Most failures on a GPU come from versions that do not fit together.
  const ops::CudaStatus cuda = options.device == "cpu" ? ops::CudaStatus() : ops::cuda_status();
  if (cuda.driver.empty()) throw;
  throw ops::DeviceError(fmt::format("{}\nVersions: {}", error.what(), cuda.versions()));
}

}  // namespace

Action declare_run(CLI::App& app) {
  app.description("Run a JSON graph or an ONNX model, and report where its time went");
  app.footer(
      "Examples:\n"
      "  optally run samples/resnet18.json\n"
      "  optally run samples/mnist_cnn.json --train\n"
      "  optally run model_quantized.onnx --engine onnxruntime\n"
      "  optally run model.onnx --dim batch=32 --dtype fp16 --optimize -o model.optally");
  const auto options = std::make_shared<RunOptions>();
  const auto repeatable = [&](const char* name, std::vector<std::string>& values, const char* help) {
    return app.add_option(name, values, help)->allow_extra_args(false);
  };
  app.add_option("graph", options->graph, "A .json or .onnx file")->required()->type_name("FILE");
  app.add_option("--engine", options->engine, "Our own by default; ONNX Runtime runs any ONNX model")
      ->transform(CLI::IsMember({"optally", "onnxruntime"}, CLI::ignore_case).description(""))
      ->type_name("optally|onnxruntime");
  app.add_option("--device", options->device, "The default, auto, is the GPU if there is one")
      ->type_name("auto|cpu|cuda[:N]");
  app.add_option("--iterations", options->iterations, "Timed iterations")
      ->check(CLI::Range(1, max_iterations).description(""))
      ->capture_default_str();
  app.add_option("--warmup", options->warmup, "Iterations before those")
      ->check(CLI::Range(0, max_iterations).description(""))
      ->capture_default_str();
  app.add_option("--threads", options->threads, "CPU threads; one per core by default")
      ->check(CLI::Range(1, max_threads).description(""));
  app.add_option("--dtype", options->dtype, "The precision; by default, that of the file")
      ->transform(CLI::IsMember(precisions, CLI::ignore_case).description(""))
      ->type_name("fp32|tf32|fp16|bf16");
  app.add_flag("--optimize", options->optimize,
               "Fuse nodes, tune kernels and replay a CUDA graph, as a deployment would");
  repeatable("--dim", options->dims, "The size of an open dimension; by default 1 for a batch, 128 for a sequence")
      ->type_name("NAME=SIZE");
  repeatable("--input", options->inputs, "Values for an input or a weight; inputs are random by default")
      ->type_name("NAME=FILE.npy");
  app.add_option("--save-outputs", options->outputs_folder, "Write each output to DIR/NAME.npy")->type_name("DIR");
  app.add_option("-o,--output", options->capture, "Keep the capture, for report and export")->type_name("FILE");
  app.add_option("--label", options->label, "A note to keep with the capture");
  add_api_option(app);
  options->training = add_training_options(app);
  return [options, report = add_report_options(app)] { return run(*options, *report); };
}

}  // namespace optally::cli
