#include "ops/cpu/backend.hpp"

#include <cstring>
#include <fstream>

#include "ops/cpu/gemm_conv.hpp"
#include "ops/cpu/keep_nan.hpp"
#include "ops/cpu/primitives.hpp"

// Declared here because omp.h belongs to the compiler, and clang-tidy cannot parse GCC's.
extern "C" void omp_set_num_threads(int count);
extern "C" int omp_get_max_threads();
extern "C" int omp_get_num_procs();

namespace optally::ops::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const BackendOptions& options = {}) : options_(options) {}

  std::string device_name() const override {
    constexpr std::string_view key = "model name\t: ";
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; std::getline(processors, line);) {
      if (line.starts_with(key)) return line.substr(key.size());
    }
    return "CPU";
  }

  bool is_host() const override { return true; }
  Layout convolution_layout(DType) const override { return Layout::channels_last; }
  bool fuses(const Operation& attention) override { return attention_fills_threads(attention); }
  std::function<void()> capture_graph(std::function<void()> work) override { return work; }

  Kernel prepare(const Operation& operation) override {
    if (operation.has(keep_nan)) return prepare_keeping_nan(*this, operation);
    std::optional<Kernel> kernel = onednn_kernel(operation, options_);
    return kernel ? std::move(*kernel) : own_kernel(operation);
  }

  /// Touches the pages, so that later allocations see what is really left and no kernel pays for the faults.
  std::shared_ptr<void> allocate(int64_t bytes) override {
    std::shared_ptr<void> memory = allocate_host(bytes);
    std::memset(memory.get(), 0, bytes);
    return memory;
  }

  std::shared_ptr<void> allocate_staging(int64_t bytes) override { return allocate(bytes); }
  void upload(void* device, const void* host, int64_t bytes) override { std::memcpy(device, host, bytes); }
  void download(void* host, const void* device, int64_t bytes) override { std::memcpy(host, device, bytes); }
  void synchronize() override {}

 private:
  BackendOptions options_;
};

}  // namespace

std::unique_ptr<Backend> open(const BackendOptions& options) { return std::make_unique<CpuBackend>(options); }

void set_threads(int count) { omp_set_num_threads(count); }

int threads() { return omp_get_max_threads(); }

int processors() { return omp_get_num_procs(); }

std::vector<Tensor> evaluate(const Operation& operation) {
  CpuBackend backend;
  std::vector<const void*> inputs(operation.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = operation.inputs[i].data.get();
  std::vector<Tensor> results = operation.outputs;
  std::vector<void*> outputs;
  for (Tensor& result : results) {
    const std::shared_ptr<void> memory = allocate_host(result.bytes());
    outputs.push_back(memory.get());
    result.data = memory;
  }
  if (operation.writes()) {
    const Kernel kernel = prepare_keeping_nan(backend, operation);
    kernel.launch({inputs, outputs, allocate_host(kernel.workspace_bytes).get()});
  }
  return results;
}

Tensor converted(const Tensor& tensor, DType dtype) {
  return evaluate({"Cast", {}, {tensor}, {{dtype, tensor.shape}}})[0];
}

}  // namespace optally::ops::cpu
