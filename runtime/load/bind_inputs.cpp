#include "ops/core/error.hpp"
#include "ops/core/require.hpp"
#include "runtime/load/dimensions.hpp"
#include "runtime/load/tensor_proto.hpp"

namespace optally::runtime {
namespace {

using ops::require;

ops::Tensor declared_tensor(const onnx::ValueInfoProto& input, const std::map<std::string, int64_t>& dims,
                            const ops::Tensor* given) {
  const onnx::TypeProto::Tensor& type = input.type().tensor_type();
  require(input.type().has_tensor_type(), "only tensors are supported as inputs");
  require(type.has_shape() || given != nullptr, "it has no declared shape, so give it with --input");
  if (!type.has_shape()) return {dtype_from_onnx(type.elem_type()), given->shape};
  ops::Shape shape;
  for (int axis = 0; axis < type.shape().dim_size(); ++axis) {
    const std::string name = dimension_name(input, axis);
    shape.push_back(name.empty() ? type.shape().dim(axis).dim_value() : dims.at(name));
  }
  return ops::checked_tensor(dtype_from_onnx(type.elem_type()), shape);
}

}  // namespace

void bind_inputs(Model& model, const LoadOptions& options) {
  model.dims = resolve_dimensions(model, options);
  std::map<std::string, int64_t> dims;
  for (const Dimension& dim : model.dims) dims[dim.name] = dim.size;
  std::vector<std::string> names;
  for (const onnx::ValueInfoProto& input : model.proto.graph().input()) {
    names.push_back(input.name());
    ops::with_error_context(fmt::format("input '{}'", input.name()), [&] {
      const auto given = options.given.find(input.name());
      const ops::Tensor* const file = given == options.given.end() ? nullptr : &given->second;
      model.inputs.push_back({input.name(), Value::Role::input, declared_tensor(input, dims, file)});
    });
  }

  for (const auto& [name, given] : options.given) {
    const auto input = std::ranges::find(model.inputs, name, &Value::name);
    require(input != model.inputs.end() || model.weights.contains(name),
            "no input or weight is called '{}'; the inputs are {}", name, names);
    ops::Tensor& tensor = input != model.inputs.end() ? input->tensor : model.weights[name];
    require(given.dtype == tensor.dtype && given.shape == tensor.shape, "'{}' must be {}, but its file holds {}", name,
            to_string(tensor), to_string(given));
    tensor = given;
  }
}

}  // namespace optally::runtime
