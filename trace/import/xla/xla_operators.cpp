#include "trace/import/xla/xla_operators.hpp"

#include <fmt/format.h>

#include <ranges>

#include "trace/code_ranges.hpp"
#include "trace/import/xla/op_names.hpp"

namespace optally::trace {
namespace {

std::vector<ImpliedRange> ranges_implied_by(const HloInstruction& origin, Names& names) {
  std::vector<ImpliedRange> ranges;
  const auto add = [&](std::string_view name, std::string_view domain) {
    ranges.push_back({names.intern(name), names.intern(domain)});
  };
  const NameScopes scopes = parse_name_scopes(origin.op_name);
  if (scopes.pass != Pass::forward) add(scopes.pass == Pass::backward ? backward_range : update_range, pass_domain);
  for (const std::string_view label : scopes.modules) {
    add(fmt::format("{}: {}", without_instance_number(label), label), module_domain);
  }
  if (!origin.file.empty()) add(fmt::format("{}({}): {}", origin.file, origin.line, origin.function), line_domain);
  return ranges;
}

/// A fusion is not always named after the GEMM or convolution in it, nor a custom call after its target.
std::string with_type_if_vague(const std::string& name, const std::string& type) {
  const bool is_vague = name.starts_with("custom-call") || name.find("fusion") != std::string::npos;
  return is_vague && name.find(type) == std::string::npos ? fmt::format("{}: {}", type, name) : name;
}

std::string program_name(const XlaOperator& op) {
  return op.program_id ? fmt::format("{}({})", op.hlo_module, *op.program_id) : op.hlo_module;
}

}  // namespace

XlaOperatorId XlaOperators::tensorflow_op(std::string_view name_and_type) {
  if (const auto known = ids_.find(key_.assign(name_and_type)); known != ids_.end()) return known->second;
  const std::optional<TensorFlowOp> op = parse_tensorflow_op(name_and_type);
  if (!op || runs_other_ops(op->type)) return ids_[key_] = 0;
  operators_.push_back(
      {.name = std::string(op->name), .type = std::string(op->type), .op_name = std::string(op->name)});
  return ids_[key_] = operators_.size() - 1;
}

XlaOperatorId XlaOperators::instruction(const XlaStats& stats) {
  if (stats.text(XlaStat::hlo_op).empty()) return 0;
  const size_t known = operators_.size();
  const XlaOperatorId id = find_instruction(
      stats.text(XlaStat::hlo_op), stats.text(XlaStat::hlo_module),
      stats.has(XlaStat::program_id) ? std::optional(stats.number(XlaStat::program_id)) : std::nullopt);
  if (id == known) {
    // The scopes that all of a program's instructions share are given apart.
    const std::string_view prefix = stats.text(XlaStat::prefix);
    const std::string_view name = stats.text(XlaStat::name);
    operators_[id].op_name = name.starts_with(prefix) ? std::string(name) : fmt::format("{}/{}", prefix, name);
  }
  return id;
}

XlaOperatorId XlaOperators::find_instruction(std::string_view name, std::string_view module,
                                             std::optional<int64_t> program_id) {
  key_.assign(1, '\0').append(name).append(1, '\0').append(module).append(1, '\0');
  if (program_id) key_.append(fmt::format_int(*program_id).c_str());
  const auto [entry, added] = ids_.try_emplace(key_, operators_.size());
  if (added)
    operators_.push_back({.name = std::string(name), .hlo_module = std::string(module), .program_id = program_id});
  return entry->second;
}

XlaOperatorId XlaOperators::fusion_in(XlaOperatorId command_buffer, std::string_view kernel) {
  const XlaOperator& buffer = operators_[command_buffer];
  const HloModule* const program = program_of(buffer);
  // ROCm's tracer gives the name of the kernel's descriptor.
  if (kernel.ends_with(".kd")) kernel.remove_suffix(3);
  const std::string_view fusion = program != nullptr ? program->fusion_of_kernel(kernel) : "";
  return fusion.empty() ? 0 : find_instruction(fusion, buffer.hlo_module, buffer.program_id);
}

const HloModule* XlaOperators::program_of(const XlaOperator& op) {
  const auto found = programs_.find(program_name(op));
  if (found == programs_.end()) return nullptr;
  Program& program = found->second;
  if (!program.module) program.module = std::make_unique<HloModule>(program.proto);
  return program.module.get();
}

void XlaOperators::describe(Catalog& catalog) {
  // Instructions' names are unique only in their program, and a function that is compiled twice has two programs.
  HashMap<std::string_view, int> by_name;
  std::map<std::pair<std::string_view, std::string_view>, int> by_name_and_module;
  for (const XlaOperator& op : operators_) {
    if (!op.is_hlo()) continue;
    ++by_name[op.name];
    ++by_name_and_module[{op.name, op.hlo_module}];
  }

  for (XlaOperator& op : operators_ | std::views::drop(1)) {
    const HloModule* const program = op.is_hlo() ? program_of(op) : nullptr;
    const HloInstruction* const compiled = program != nullptr ? program->find(op.name) : nullptr;
    HloInstruction instruction = compiled != nullptr ? *compiled : HloInstruction();
    if (instruction.op_name.empty()) instruction.op_name = op.op_name;
    if (!op.is_shared) op.implied = ranges_implied_by(instruction, catalog.names);

    if (!op.is_hlo()) {
      op.range = catalog.names.intern(fmt::format("{}: {}", op.type, op.name));
      continue;
    }
    std::string name = with_type_if_vague(op.name, instruction.facts.type);
    if (by_name[op.name] > 1) {
      name += " in " + (by_name_and_module[{op.name, op.hlo_module}] > 1 ? program_name(op) : op.hlo_module);
    }
    op.range = catalog.names.intern(name);
    instruction_names_.insert(catalog.names.intern(op.name));
    if (instruction.facts.type.empty()) instruction.facts.type = op.name.substr(0, op.name.find('.'));
    if (!op.runs_others) catalog.operators[op.range] = std::move(instruction.facts);
  }
}

}  // namespace optally::trace
