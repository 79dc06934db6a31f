#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "trace/import/xla/hlo_module.hpp"
#include "trace/import/xla/xla_event.hpp"

namespace optally::trace {

/// Index into XlaOperators; 0 stands for none.
using XlaOperatorId = uint32_t;

/// A range that an operator's name implies around it: its pass, a module, or its line.
struct ImpliedRange {
  NameId name = 0;
  NameId domain = 0;

  bool operator==(const ImpliedRange&) const = default;
};

/// A TensorFlow op, or an instruction of one HLO program.
struct XlaOperator {
  std::string name;
  /// Of a TensorFlow op.
  std::string type;
  /// Of an instruction.
  std::string hlo_module;
  std::optional<int64_t> program_id;
  /// The framework's name, with scopes. An instruction's program has a better one, where the file holds that.
  std::string op_name;
  /// A loop or a call. It is an ordinary range, since operators do not nest.
  bool runs_others = false;
  /// It stands for several instructions that XLA compiled to one kernel, so no one place in the code is its own.
  bool is_shared = false;

  /// Set by XlaOperators::describe().
  NameId range = 0;
  std::vector<ImpliedRange> implied;

  bool is_hlo() const { return type.empty(); }
};

/// The distinct operators of a profile.
class XlaOperators {
 public:
  XlaOperator& operator[](XlaOperatorId id) { return operators_[id]; }
  const XlaOperator& operator[](XlaOperatorId id) const { return operators_[id]; }

  /// `name` is as `jit_step(4)`. The bytes must outlast this object.
  void add_program(std::string_view name, std::string_view hlo_proto) {
    programs_[std::string(name)].proto = hlo_proto;
  }

  /// These find or add an operator, and return 0 if the arguments name none.
  XlaOperatorId tensorflow_op(std::string_view name_and_type);
  XlaOperatorId instruction(const XlaStats& stats);
  /// The fusion that a kernel of a command buffer (XLA's CUDA graph) was compiled from.
  XlaOperatorId fusion_in(XlaOperatorId command_buffer, std::string_view kernel);

  /// Names each operator's range, and declares its facts. This comes last: a name must differ from all the others.
  void describe(Catalog& catalog);
  /// Whether an instruction has this name. The operators must have been described.
  bool has_instruction(NameId name) const { return instruction_names_.contains(name); }

 private:
  struct Program {
    std::string_view proto;
    /// Read on first use. A profile has every program that the process has compiled, and runs few of them.
    std::unique_ptr<HloModule> module;
  };

  XlaOperatorId find_instruction(std::string_view name, std::string_view module, std::optional<int64_t> program_id);
  const HloModule* program_of(const XlaOperator& op);

  std::deque<XlaOperator> operators_{XlaOperator{}};
  HashMap<std::string, XlaOperatorId> ids_;
  std::string key_;
  HashSet<NameId> instruction_names_;
  std::map<std::string, Program> programs_;
};

}  // namespace optally::trace
