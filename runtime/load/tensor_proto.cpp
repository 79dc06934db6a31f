#include "runtime/load/tensor_proto.hpp"

#include <algorithm>

#include "ops/core/require.hpp"
#include "runtime/load/load.hpp"

namespace optally::runtime {
namespace {

using ops::require;

ops::Tensor from_fields(const onnx::TensorProto& proto, const ops::Tensor& tensor) {
  const auto from = [&](const auto& field) {
    require(field.size() == tensor.elements(), "{} has {} values", to_string(tensor), field.size());
    return ops::make_tensor(tensor.dtype, tensor.shape, [&](int64_t i) { return field.data()[i]; });
  };
  using enum ops::DType;
  if (tensor.dtype == float32) return from(proto.float_data());
  if (tensor.dtype == float64) return from(proto.double_data());
  if (tensor.dtype == int64) return from(proto.int64_data());
  if (tensor.dtype == uint32 || tensor.dtype == uint64) return from(proto.uint64_data());
  if (!is_fp32_or_half(tensor.dtype)) return from(proto.int32_data());
  ops::Tensor bits = from_fields(proto, {uint16, tensor.shape});  // The 16-bit floats are given as bit patterns.
  bits.dtype = tensor.dtype;
  return bits;
}

}  // namespace

bool is_supported_dtype(int data_type) {
  return std::ranges::any_of(ops::dtypes(),
                             [&](const ops::DTypeInfo& known) { return static_cast<int>(known.dtype) == data_type; });
}

ops::DType dtype_from_onnx(int data_type) {
  if (is_supported_dtype(data_type)) return static_cast<ops::DType>(data_type);
  const std::string& name = onnx::TensorProto::DataType_Name(data_type);
  ops::refuse("the element type {} is not supported", name.empty() ? std::to_string(data_type) : name);
}

ops::Tensor tensor_type(const onnx::TensorProto& proto) {
  return ops::checked_tensor(dtype_from_onnx(proto.data_type()), {proto.dims().begin(), proto.dims().end()});
}

ops::Tensor take_tensor(onnx::TensorProto& proto) {
  ops::Tensor tensor = tensor_type(proto);
  require(proto.data_location() != onnx::TensorProto::EXTERNAL, "its data cannot be in another file");
  if (proto.has_raw_data()) {
    const std::shared_ptr<std::string> bytes(proto.release_raw_data());
    require(std::ssize(*bytes) == tensor.bytes(), "{} has {} bytes of data", to_string(tensor), bytes->size());
    tensor.data = {bytes, bytes->data()};
  } else {
    tensor = from_fields(proto, tensor);
  }
  proto = onnx::TensorProto();
  return tensor;
}

ops::Attributes::mapped_type take_attribute(onnx::AttributeProto& attribute) {
  switch (attribute.type()) {
    case onnx::AttributeProto::INT:
      return ops::make_tensor(ops::DType::int64, {}, [&](int64_t) { return attribute.i(); });
    case onnx::AttributeProto::FLOAT:
      return ops::make_tensor(ops::DType::float32, {}, [&](int64_t) { return attribute.f(); });
    case onnx::AttributeProto::INTS:
      return ops::make_list(ops::DType::int64, attribute.ints());
    case onnx::AttributeProto::FLOATS:
      return ops::make_list(ops::DType::float32, attribute.floats());
    case onnx::AttributeProto::TENSOR:
      return take_tensor(*attribute.mutable_t());
    case onnx::AttributeProto::STRING:
      return attribute.s();
    default:
      ops::refuse("the attribute {} is not supported", attribute.name());
  }
}

onnx::TensorProto to_proto(const ops::Tensor& tensor) {
  onnx::TensorProto proto;
  proto.set_data_type(static_cast<int>(tensor.dtype));
  proto.mutable_dims()->Add(tensor.shape.begin(), tensor.shape.end());
  proto.set_raw_data(tensor.data.get(), tensor.bytes());
  return proto;
}

onnx::TypeProto type_of(const ops::Tensor& tensor) {
  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(static_cast<int>(tensor.dtype));
  onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
  for (const int64_t size : tensor.shape) shape.add_dim()->set_dim_value(size);
  return type;
}

bool informs_shapes(const ops::Tensor& tensor) {
  constexpr int64_t max_parts = 1 << 14;  // Of a Split.
  const bool is_list = tensor.dtype == ops::DType::int64 && tensor.rank() == 1;
  return tensor.data && tensor.elements() <= (is_list ? max_parts : 4 * ops::max_rank);
}

}  // namespace optally::runtime
