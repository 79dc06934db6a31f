#include "runtime/onnxruntime/session.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "ops/core/error_note.hpp"
#include "ops/cpu/backend.hpp"
#include "ops/cpu/contention.hpp"
#include "runtime/onnxruntime/library.hpp"

namespace optally::runtime::ort {
namespace {

/// Tensors in the form that ONNX Runtime's calls take. They stay the caller's.
class TensorList {
 public:
  explicit TensorList(const std::vector<Value>& tensors) {
    const auto host = create(api().ReleaseMemoryInfo, api().CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault);
    for (const auto& [name, role, tensor] : tensors) {
      // Both number the types as ONNX does.
      owned_.push_back(create(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, host.get(),
                              const_cast<void*>(tensor.data.get()), tensor.bytes(), tensor.shape.data(),
                              tensor.shape.size(), static_cast<ONNXTensorElementDataType>(tensor.dtype)));
      names.push_back(name.c_str());
      values.push_back(owned_.back().get());
    }
  }

  std::vector<const char*> names;
  std::vector<const OrtValue*> values;

 private:
  std::vector<Owned<OrtValue>> owned_;
};

ops::Tensor host_tensor(const std::shared_ptr<OrtValue>& value) {
  const auto type = create(api().ReleaseTensorTypeAndShapeInfo, api().GetTensorTypeAndShape, value.get());
  ops::Tensor tensor{static_cast<ops::DType>(get<ONNXTensorElementDataType>(api().GetTensorElementType, type.get())),
                     ops::Shape(get<size_t>(api().GetDimensionsCount, type.get()))};
  check(api().GetDimensions(type.get(), tensor.shape.data(), tensor.shape.size()));
  tensor.data = {value, get<void*>(api().GetTensorMutableData, value.get())};
  return tensor;
}

bool is_machine_busy() {
  ops::cpu::Contention trial;
  trial.restart();
  return trial.period().slept;
}

bool has_cuda_provider() {
  char** names = nullptr;
  int count = 0;
  check(api().GetAvailableProviders(&names, &count));
  const bool found = std::count(names, names + count, std::string_view("CUDAExecutionProvider")) > 0;
  check(api().ReleaseAvailableProviders(names, count));
  return found;
}

void append_cuda_provider(OrtSessionOptions* session, const ops::DeviceChoice& device) {
  if (!has_cuda_provider()) {
    throw ops::DeviceError(
        fmt::format("{} has no CUDA provider; install onnxruntime-gpu in its place", library().path));
  }
  const auto cuda = create(api().ReleaseCUDAProviderOptions, api().CreateCUDAProviderOptions);
  const std::string gpu = std::to_string(device.gpu);
  const std::array keys{"device_id", "use_tf32"};
  const std::array values{gpu.c_str(), device.options.allow_tf32 ? "1" : "0"};
  check(api().UpdateCUDAProviderOptions(cuda.get(), keys.data(), values.data(), keys.size()));
  check(api().SessionOptionsAppendExecutionProvider_CUDA_V2(session, cuda.get()));
}

}  // namespace

struct Session::Handles {
  // Its log would only repeat the errors that it returns.
  Owned<OrtEnv> environment = create(api().ReleaseEnv, api().CreateEnv, ORT_LOGGING_LEVEL_FATAL, "optally");
  Owned<OrtSessionOptions> options = create(api().ReleaseSessionOptions, api().CreateSessionOptions);
  Owned<OrtSession> session{nullptr, api().ReleaseSession};
};

Session::Session(const SessionOptions& options, const std::filesystem::path& profile_prefix)
    : model_(options.model), handles_(std::make_unique<Handles>()) {
  check(api().DisableTelemetryEvents(handles_->environment.get()));
  choose_provider(options);
  inputs_ = load_inputs(model_, options.load);
  properties_["engine"] = "ONNX Runtime " + library().version;
  properties_["graph"] = model_.filename();
  if (!inputs_.dims.empty()) properties_["dims"] = describe_dimensions(inputs_.dims);
  if (options.optimize) properties_["optimized"] = "1";

  OrtSessionOptions* const settings = handles_->options.get();
  check(api().SetSessionGraphOptimizationLevel(settings, options.optimize ? ORT_ENABLE_ALL : ORT_DISABLE_ALL));
  check(api().EnableProfiling(settings, profile_prefix.c_str()));
  ops::with_error_context(model_, [&] { open_model(); });
  list_outputs();
}

void Session::open_model() {
  const OrtEnv* const environment = handles_->environment.get();
  OrtSessionOptions* const settings = handles_->options.get();
  const std::string changed = std::move(inputs_.changed_model);
  if (changed.empty()) {
    handles_->session = create(api().ReleaseSession, api().CreateSession, environment, model_.c_str(), settings);
    return;
  }
  const std::filesystem::path folder = std::filesystem::canonical(model_).parent_path();
  check(api().AddSessionConfigEntry(settings, "session.model_external_initializers_file_folder_path", folder.c_str()));
  handles_->session =
      create(api().ReleaseSession, api().CreateSessionFromArray, environment, changed.data(), changed.size(), settings);
}

// An output's memory comes from the session's allocator.
Session::~Session() { outputs_.clear(); }

void Session::choose_provider(const SessionOptions& options) {
  if (options.threads > 0) ops::cpu::set_threads(options.threads);
  const int threads = ops::cpu::threads();
  check(api().SetIntraOpNumThreads(handles_->options.get(), threads));
  const bool on_gpu = ops::with_chosen_gpu(options.device, [&](const std::string& name) {
    append_cuda_provider(handles_->options.get(), options.device);
    properties_ = {{"backend", "cuda"}, {"device", name}};
    if (options.device.options.allow_tf32) properties_["dtype"] = "tf32";
  });
  if (on_gpu) return;
  // Its idle threads spin, as OpenMP's do, and would hold up those that wait for a processor.
  if (is_machine_busy())
    check(api().AddSessionConfigEntry(handles_->options.get(), "session.intra_op.allow_spinning", "0"));
  properties_ = {
      {"backend", "cpu"}, {"device", ops::cpu::open({})->device_name()}, {"threads", std::to_string(threads)}};
}

void Session::list_outputs() {
  const OrtSession* const session = handles_->session.get();
  const auto count = get<size_t>(api().SessionGetOutputCount, session);
  for (size_t index = 0; index < count; ++index) {
    const std::string name = get_text(api().SessionGetOutputName, session, index);
    const auto type = create(api().ReleaseTypeInfo, api().SessionGetOutputTypeInfo, session, index);
    const auto* const tensor = get<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, type.get());
    const int dtype = tensor == nullptr ? 0 : get<ONNXTensorElementDataType>(api().GetTensorElementType, tensor);
    if (is_supported_dtype(dtype)) {
      outputs_.push_back({name});
    } else {
      other_outputs_.push_back(name);
    }
  }
}

std::filesystem::path Session::run(int64_t warmup, int64_t iterations) {
  const TensorList inputs(inputs_.inputs);
  std::vector<const char*> names;
  names.reserve(outputs_.size() + other_outputs_.size());
  for (const Value& output : outputs_) names.push_back(output.name.c_str());
  for (const std::string& name : other_outputs_) names.push_back(name.c_str());

  std::vector<std::shared_ptr<OrtValue>> results;
  // Only this thread's waits are watched, since our other threads would compete with ONNX Runtime's.
  ops::cpu::set_threads(1);
  ops::cpu::Contention contention;
  for (int64_t iteration = 0; iteration < warmup + iterations; ++iteration) {
    if (iteration == warmup) contention.restart();
    results.clear();
    std::vector<OrtValue*> made(names.size());
    OrtStatus* const status = api().Run(handles_->session.get(), nullptr, inputs.names.data(), inputs.values.data(),
                                        inputs.names.size(), names.data(), names.size(), made.data());
    ops::with_error_context(
        model_, [&] { ops::with_error_note(default_dimensions_note(inputs_.dims), [&] { check(status); }); });
    for (OrtValue* const value : made) results.emplace_back(value, api().ReleaseValue);
  }
  if (const auto timed = contention.period(); timed.is_disturbed() && properties_["backend"] == "cpu") {
    properties_["disturbed_percent"] = std::to_string(timed.waited_percent());
  }
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].tensor = host_tensor(results[i]);
  return get_text(api().SessionEndProfiling, handles_->session.get());
}

}  // namespace optally::runtime::ort
