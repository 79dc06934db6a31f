#pragma once

#include "runtime/load/model.hpp"

namespace optally::runtime {

/// The name that --dim knows an axis by, or nothing if its size is fixed. One without a name is INPUT:AXIS.
std::string dimension_name(const onnx::ValueInfoProto& input, int axis);

/// A size for every open dimension of the inputs, in the order in which they appear. It comes from --dim, else from a
/// given input's shape, else from the graph, else from a formula such as `past + 1`, else from a default.
std::vector<Dimension> resolve_dimensions(const Model& model, const LoadOptions& options);

}  // namespace optally::runtime
