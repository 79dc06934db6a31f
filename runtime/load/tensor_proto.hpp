#pragma once

#include <onnx/onnx_pb.h>

#include "ops/core/operation.hpp"

namespace optally::runtime {

/// Throws if the type is not supported.
ops::DType dtype_from_onnx(int data_type);

/// Its type and shape, without data.
ops::Tensor tensor_type(const onnx::TensorProto& proto);

/// Takes the data out of `proto`, without a copy where it can. It must not be external.
ops::Tensor take_tensor(onnx::TensorProto& proto);

ops::Attributes::mapped_type take_attribute(onnx::AttributeProto& attribute);

onnx::TensorProto to_proto(const ops::Tensor& tensor);
onnx::TypeProto type_of(const ops::Tensor& tensor);

/// Whether ONNX's shape inference could want the values, as it does those of a shape or a list of axes.
bool informs_shapes(const ops::Tensor& tensor);

}  // namespace optally::runtime
