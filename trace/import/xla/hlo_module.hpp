// The compiled programs that an XPlane profile carries, as XLA's HloProto.
#pragma once

#include <string>
#include <string_view>

#include "trace/catalog.hpp"
#include "trace/hash_map.hpp"

namespace optally::trace {

struct HloInstruction {
  /// The framework's name for the operation that it came from, with its scopes.
  std::string_view op_name;
  /// Where the user's code made that operation. `file` is empty if that is not known.
  std::string_view file;
  std::string_view function;
  int64_t line = 0;
  /// Its type is empty for a fusion with no GEMM or convolution in it.
  OperatorFacts facts;
};

/// It refers to the bytes that it was made from.
class HloModule {
 public:
  explicit HloModule(std::string_view hlo_proto);

  /// Null if there is no such instruction, or it is inside a fusion.
  const HloInstruction* find(std::string_view name) const;
  /// The name of the fusion that XLA compiled to this kernel, or nothing.
  std::string_view fusion_of_kernel(std::string_view kernel) const;

 private:
  HashMap<std::string_view, HloInstruction> instructions_;
  HashMap<std::string, std::string_view> fusions_by_kernel_;
};

}  // namespace optally::trace
