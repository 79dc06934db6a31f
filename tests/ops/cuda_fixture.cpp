#include "tests/ops/cuda_fixture.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>

#include "ops/cpu/backend.hpp"
#include "ops/cuda/backend.hpp"
#include "ops/error.hpp"

namespace optally::test::emulator {

using namespace ops;

namespace {

/// The inputs, then the operands of the epilogue.
std::vector<Tensor*> operands(Operation& operation) {
  std::vector<Tensor*> all;
  all.reserve(operation.inputs.size());
  for (Tensor& input : operation.inputs) all.push_back(&input);
  for (Step& step : operation.epilogue) {
    if (step.operand) all.push_back(&*step.operand);
  }
  return all;
}

std::vector<float> expected_of(Operation operation) {
  std::vector<const void*> inputs;
  for (Tensor* const x : operands(operation)) {
    x->data = make_list(DType::float32, x->values<float>()).data;
    x->dtype = DType::float32;
    inputs.push_back(x->data.get());
  }
  operation.outputs[0].dtype = DType::float32;
  std::vector<float> y(operation.outputs[0].elements());
  void* const output = y.data();
  const auto cpu = cpu::open();
  const Kernel kernel = cpu->prepare(operation);
  kernel.launch({inputs, {&output, 1}, cpu->allocate(kernel.workspace_bytes).get()});
  return y;
}

cuda::Context pretended_context(bool allow_tf32) {
  void* const any = &state();
  return {static_cast<cudaStream_t>(any), static_cast<cudnnHandle_t>(any), static_cast<cublasLtHandle_t>(any),
          allow_tf32};
}

}  // namespace

CudaFixture::CudaFixture(DType type, const BackendOptions& options)
    : dtype(type), backend(cuda::open(0, options)), planner{*backend, pretended_context(options.allow_tf32), true} {
  state() = {};
}

Tensor CudaFixture::filled(Shape shape, Layout layout) {
  Tensor tensor =
      make_tensor(dtype, std::move(shape), [&](int64_t) { return between(1, 3) * (between(0, 1) - 0.5) / 2; });
  tensor.layout = layout;
  return tensor;
}

Operation CudaFixture::as_planned(Operation operation, const std::vector<size_t>& constants) {
  for (size_t i = 0; Tensor* const x : operands(operation)) {
    if (std::ranges::count(constants, i++) == 0) x->data.reset();
  }
  return operation;
}

int CudaFixture::check(const Operation& operation, const Kernel& kernel) const {
  INFO(problem_of(operation));
  Operation copy = operation;
  const std::vector<Tensor*> given = operands(copy);
  std::vector<std::shared_ptr<void>> memory;
  std::vector<const void*> inputs;
  for (const Tensor* const x : given) {
    backend->upload(memory.emplace_back(backend->allocate(x->bytes())).get(), x->data.get(), x->bytes());
    inputs.push_back(std::ranges::count(kernel.packed_inputs, inputs.size()) > 0 ? nullptr : memory.back().get());
  }
  const Tensor y = operation.outputs[0];
  const std::shared_ptr<void> result = backend->allocate(y.bytes());
  const std::shared_ptr<void> workspace = backend->allocate(kernel.workspace_bytes);
  void* const output = result.get();
  const auto launch = [&] { kernel.launch({inputs, {&output, 1}, workspace.get()}); };

  const auto download = [&](const void* address, Tensor tensor) {
    const std::shared_ptr<void> host = allocate_host(tensor.bytes());
    backend->download(host.get(), address, tensor.bytes());
    backend->synchronize();
    tensor.data = host;
    return tensor.values<float>();
  };

  const int before = state().kernels;
  launch();
  const int kernels = state().kernels - before;
  const std::vector<float> actual = download(output, y);
  const std::vector<float> expected = expected_of(operation);
  const float tolerance = dtype == DType::float32 ? 1e-4F : dtype == DType::float16 ? 1e-2F : 5e-2F;
  const auto close = [&](float a, float b) { return std::abs(a - b) <= tolerance * (1 + std::abs(b)); };
  CHECK(std::ranges::equal(actual, expected, close));

  REQUIRE(cudaMemsetAsync(output, 0xff, y.bytes(), planner.context.stream) == cudaSuccess);
  const auto replay = backend->record(launch);
  CHECK(state().kernels == before + kernels);
  replay();
  CHECK(download(output, y) == actual);
  for (size_t i = 0; i < given.size(); ++i) CHECK(download(memory[i].get(), *given[i]) == given[i]->values<float>());
  return kernels;
}

std::vector<std::string> CudaFixture::check_forms(const Operation& operation,
                                                  const std::vector<Candidate>& candidates) const {
  std::vector<std::string> names;
  for (const Candidate& candidate : candidates) {
    if (!candidate.name.ends_with(" 0")) continue;
    INFO(candidate.name);
    Kernel kernel;
    try {
      kernel = candidate.build();
    } catch (const DeviceError&) {
      continue;
    }
    check(operation, kernel);
    names.push_back(candidate.name.substr(0, candidate.name.size() - 2));
  }
  return names;
}

}  // namespace optally::test::emulator
