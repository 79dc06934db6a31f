#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "ops/core/tensor.hpp"

// Tensors whose data is in a file beside the model. It must be a regular file in the model's folder, or a link from
// there to one in the folder of the model's own resolved file, as in Hugging Face's cache.
namespace optally::runtime {

ops::Tensor read_external(const onnx::TensorProto& proto, const std::filesystem::path& model);

/// Throws if read_external() would not open the file.
void check_external(const onnx::TensorProto& proto, const std::filesystem::path& model);

/// Makes the location relative to the folder of the model's resolved file, with no link left in it.
void resolve_external(onnx::TensorProto& proto, const std::filesystem::path& model);

}  // namespace optally::runtime
