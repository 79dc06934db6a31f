#pragma once

#include <onnx/defs/schema.h>

#include "runtime/load/scope.hpp"

// Rewrites that turn a file's node into nodes that ops::definitions() has.
namespace optally::runtime {

/// The schema that a node of a model with this opset is read by: that of ops::opset, or a later one. It may be null.
const onnx::OpSchema* current_schema(const std::string& type, int opset);

const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name);
int64_t integer_attribute(const onnx::NodeProto& node, std::string_view name, int64_t otherwise);
bool has_input(const onnx::NodeProto& node, int index);

/// Gives a node of an older opset the inputs and attributes that mean the same today, and one that is a special case of
/// another operator that operator's type.
void upgrade(onnx::NodeProto& node, int opset, Scope& scope);

/// If an upgraded node has to be decomposed, emits its replacement and returns true.
bool decompose(const onnx::NodeProto& node, int opset, Scope& scope);

struct Body {
  onnx::GraphProto graph;
  int opset;
};

/// The nodes by which ONNX defines the operator. The names of their own values start with `prefix`.
Body function_body(onnx::NodeProto node, int opset, const Scope& scope, const std::string& prefix);

}  // namespace optally::runtime
