#pragma once

#include <onnx/onnx_pb.h>

#include <unordered_map>

#include "runtime/load/scope.hpp"

namespace optally::runtime {

/// Folds away sequences whose lengths and positions are known at load. Each is only a list of the names of its tensors.
class Sequences {
 public:
  bool contains(const std::string& name) const { return lists_.contains(name); }
  const Scope::Names& at(const std::string& name) const;
  void define(const std::string& name, Scope::Names tensors);

  /// If the node makes or reads a sequence, emits what replaces it and returns true. SequenceMap is left to the caller.
  bool fold(const onnx::NodeProto& node, Scope& scope);

 private:
  std::unordered_map<std::string, Scope::Names> lists_;
  size_t entries_ = 0;
};

}  // namespace optally::runtime
