// Prints the launches that our own CUDA kernels make for some operations, and needs no GPU: the linker sends
// cudaLaunchKernel here. launches.py writes the JSON on standard input and reads that on standard output.

#include <nlohmann/json.hpp>

#include <iostream>
#include <map>

#include "ops/cuda/context.hpp"

namespace {

using nlohmann::json;
namespace ops = optally::ops;

/// By host function. Kernels are registered before main, so a plain global might not be constructed yet.
std::map<const void*, std::string>& kernel_symbols() {
  static std::map<const void*, std::string> symbols;
  return symbols;
}

/// By symbol. cudaLaunchKernel is told neither how many parameters there are nor how large.
std::map<std::string, std::vector<size_t>> parameter_sizes;

std::vector<json> launches;

ops::Tensor read_tensor(const json& tensor) {
  const auto dtype = std::ranges::find(ops::dtypes(), tensor.at("dtype").get<std::string>(), &ops::DTypeInfo::name);
  if (dtype == ops::dtypes().end()) throw std::invalid_argument("no element type is called " + tensor["dtype"].dump());
  return {dtype->dtype, tensor.at("shape").get<ops::Shape>(),
          tensor.at("channels_last").get<bool>() ? ops::Layout::channels_last : ops::Layout::row_major};
}

ops::Attributes read_attributes(const json& attributes) {
  ops::Attributes result;
  for (const auto& [name, value] : attributes.items()) {
    if (value.is_string()) {
      result[name] = value.get<std::string>();
    } else if (value.is_array()) {
      result[name] = ops::make_list(ops::DType::int64, value.get<ops::Shape>());
    } else if (value.is_number_float()) {
      result[name] = ops::make_scalar(ops::DType::float32, value.get<float>());
    } else {
      result[name] = ops::make_scalar(ops::DType::int64, value.get<int64_t>());
    }
  }
  return result;
}

ops::Operation read_operation(const json& description) {
  ops::Operation operation{description.at("type").get<std::string>(), read_attributes(description.at("attributes"))};
  for (const json& input : description.at("inputs")) operation.inputs.push_back(read_tensor(input));
  for (const json& output : description.at("outputs")) operation.outputs.push_back(read_tensor(output));
  for (const json& step : description.at("epilogue")) {
    operation.epilogue.push_back({step.at("type").get<std::string>(), read_attributes(step.at("attributes"))});
    if (!step.at("operand").is_null()) operation.epilogue.back().operand = read_tensor(step["operand"]);
  }
  return operation;
}

/// Nothing is there. Only the device would follow it.
void* read_address(const json& address) {
  return reinterpret_cast<void*>(address.get<uintptr_t>());  // NOLINT(performance-no-int-to-ptr)
}

std::vector<void*> read_addresses(const json& addresses) {
  std::vector<void*> result;
  for (const json& address : addresses) result.push_back(read_address(address));
  return result;
}

std::vector<json> launches_of(const json& call) {
  const ops::Kernel kernel = ops::cuda::own_kernel({}, read_operation(call.at("operation")));
  const std::vector<void*> inputs = read_addresses(call.at("inputs"));
  const std::vector<void*> outputs = read_addresses(call.at("outputs"));
  launches.clear();
  kernel.launch({inputs, outputs, read_address(call.at("workspace"))});
  return launches;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's --wrap chooses the names.

/// nvcc's host code calls this for each kernel. The rest of its parameters are not needed.
extern "C" void __wrap___cudaRegisterFunction(void**, const char* host_function, char*, const char* symbol) {
  kernel_symbols()[host_function] = symbol;
}

extern "C" cudaError_t __wrap_cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t,
                                               cudaStream_t) {
  const std::string& symbol = kernel_symbols().at(function);
  std::vector<std::vector<uint8_t>> parameters;
  for (const size_t size : parameter_sizes.at(symbol)) {
    const auto* const bytes = static_cast<const uint8_t*>(arguments[parameters.size()]);
    parameters.emplace_back(bytes, bytes + size);
  }
  launches.push_back({{"symbol", symbol},
                      {"grid", {grid.x, grid.y, grid.z}},
                      {"block", {block.x, block.y, block.z}},
                      {"parameters", parameters}});
  return cudaSuccess;
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

int main() try {
  const json request = json::parse(std::cin);
  request.at("parameter_sizes").get_to(parameter_sizes);
  for (const json& call : request.at("calls")) {
    try {
      std::cout << json(launches_of(call)) << '\n';
    } catch (const std::exception& error) {
      throw std::runtime_error(call.at("operation").dump() + ": " + error.what());
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
