#include "runtime/load/dimensions.hpp"

#include <set>

#include "ops/core/require.hpp"
#include "runtime/load/dimension_formula.hpp"
#include "runtime/load/name_words.hpp"

namespace optally::runtime {
namespace {

constexpr int64_t default_length = 128;
constexpr int64_t default_image_side = 224;
constexpr int64_t default_channels = 3;

bool is_past(const std::string& name) { return mentions(name, {"past", "cache"}); }
bool is_total(const std::string& name) { return mentions(name, {"total"}); }
bool is_length(const std::string& name) { return is_past(name) || mentions(name, {"seq", "len", "time", "token"}); }

/// The tokens that one call of a decoder adds.
bool is_new_tokens(const std::string& name) {
  return is_length(name) && !is_past(name) && !is_total(name) && !mentions(name, {"encoder"});
}

/// By the dimension's name, and failing that by its place.
int64_t default_size(const onnx::ValueInfoProto& input, int axis) {
  const auto& dims = input.type().tensor_type().shape().dim();
  const std::string& name = dims[axis].dim_param();
  if (mentions(name, {"batch"})) return 1;
  if (is_length(name)) return default_length;
  if (mentions(name, {"channel"})) return default_channels;
  if (mentions(name, {"height", "width"})) return default_image_side;
  if (axis == 0) return 1;
  const auto is_open = [&](int other) { return !dimension_name(input, other).empty(); };
  const bool is_image = dims.size() == 4 && is_open(2) && (is_open(1) || is_open(3));
  if (!is_image) return default_length;
  return axis == 1 && is_open(3) ? default_channels : default_image_side;
}

class DimensionSolver {
 public:
  DimensionSolver(const Model& model, const LoadOptions& options) : sizes_(options.dims) {
    for (const onnx::ValueInfoProto& input : model.proto.graph().input()) {
      const auto given = options.given.find(input.name());
      for (int axis = 0; axis < input.type().tensor_type().shape().dim_size(); ++axis) {
        const std::string name = dimension_name(input, axis);
        if (name.empty()) continue;
        if (defaults_.emplace(name, default_size(input, axis)).second) order_.push_back(name);
        if (given != options.given.end() && axis < given->second.rank())
          sizes_.emplace(name, given->second.shape[axis]);
      }
    }
    sizes_.insert(model.default_dims.begin(), model.default_dims.end());
    for (const std::string& name : order_) note_if_formula(name);
    refuse_unknown_names();
  }

  std::vector<Dimension> solve() && {
    adapt_defaults_to_decoder();
    for (const auto& [formula, operands] : formulas_) {
      if (sizes_.contains(formula)) solve_for_operand(formula, operands);
    }
    std::vector<Dimension> dims;
    dims.reserve(order_.size());
    for (const std::string& name : order_) {
      const bool follows = formulas_.contains(name) || is_sum_of_lengths(name);
      dims.push_back({name, size(name), !sizes_.contains(name) && !follows});
    }
    return dims;
  }

 private:
  /// `batch-size` is a name, unless `batch` and `size` are dimensions too.
  void note_if_formula(const std::string& name) {
    std::set<std::string> operands;
    const auto known = [&](const std::string& operand) -> std::optional<int64_t> {
      if (operand == name || (!defaults_.contains(operand) && !sizes_.contains(operand))) return std::nullopt;
      operands.insert(operand);
      return default_length;
    };
    if (evaluate_formula(name, known)) formulas_[name] = operands;
  }

  void refuse_unknown_names() const {
    std::set<std::string> known(order_.begin(), order_.end());
    for (const auto& [formula, operands] : formulas_) known.insert(operands.begin(), operands.end());
    for (const auto& [name, given] : sizes_) {
      if (known.contains(name)) continue;
      ops::require(!known.empty(), "no input has a dimension called '{}'; all their sizes are fixed", name);
      ops::refuse("no input has a dimension called '{}'; they have {}", name, std::vector(known.begin(), known.end()));
    }
  }

  /// Exporters call a decoder's mask `past + 1` or `total_sequence_length`. The first fits only one new token, and the
  /// second is the past and the new tokens together.
  void adapt_defaults_to_decoder() {
    for (const std::string& name : order_) {
      if (formulas_.contains(name)) continue;
      if (past_.empty() && is_past(name) && !is_total(name)) past_ = name;
      if (new_tokens_.empty() && is_new_tokens(name)) new_tokens_ = name;
    }
    const bool decodes_one = formulas_.contains(past_ + " + 1") || formulas_.contains(past_ + "+1");
    if (decodes_one && !new_tokens_.empty()) defaults_[new_tokens_] = 1;
  }

  bool is_sum_of_lengths(const std::string& name) const {
    return is_total(name) && !past_.empty() && !new_tokens_.empty();
  }

  /// A mask of 10 given for `past + 1` makes `past` 9. It takes the formula to be linear, and checks the result.
  void solve_for_operand(const std::string& formula, std::set<std::string> open) {
    std::erase_if(open, [&](const std::string& operand) { return sizes_.contains(operand); });
    if (open.size() != 1) return;
    const std::string& unknown = *open.begin();
    const auto with = [&](int64_t trial) {
      const auto size_of = [&](const std::string& name) { return name == unknown ? trial : sizes_.at(name); };
      return evaluate_formula(formula, size_of);
    };
    const int64_t wanted = sizes_.at(formula);
    const std::optional<int64_t> at_zero = with(0);
    const std::optional<int64_t> at_one = with(1);
    if (!at_zero || !at_one || *at_zero < 0 || *at_one <= *at_zero || wanted < *at_zero) return;
    const int64_t solution = (wanted - *at_zero) / (*at_one - *at_zero);
    if (with(solution) == wanted) sizes_[unknown] = solution;
  }

  int64_t plain_size(const std::string& name) const {
    return sizes_.contains(name) ? sizes_.at(name) : defaults_.at(name);
  }

  int64_t size(const std::string& name) const {
    if (sizes_.contains(name)) return sizes_.at(name);
    std::optional<int64_t> result = defaults_.at(name);
    if (formulas_.contains(name)) {
      result = evaluate_formula(name, [&](const std::string& operand) { return plain_size(operand); });
    } else if (is_sum_of_lengths(name)) {
      if (__builtin_add_overflow(plain_size(past_), plain_size(new_tokens_), &*result)) result.reset();
    }
    ops::require(result >= 0, "the dimension '{}' does not work out to a size", name);
    return *result;
  }

  std::vector<std::string> order_;
  std::map<std::string, int64_t> sizes_;  ///< Those that the user or the graph chose.
  std::map<std::string, int64_t> defaults_;
  std::map<std::string, std::set<std::string>> formulas_;  ///< With the names that each one uses.
  std::string past_;
  std::string new_tokens_;
};

}  // namespace

std::string dimension_name(const onnx::ValueInfoProto& input, int axis) {
  const auto& dim = input.type().tensor_type().shape().dim(axis);
  if (dim.has_dim_value() && dim.dim_value() >= 0) return {};
  return dim.dim_param().empty() ? fmt::format("{}:{}", input.name(), axis) : dim.dim_param();
}

std::vector<Dimension> resolve_dimensions(const Model& model, const LoadOptions& options) {
  return DimensionSolver(model, options).solve();
}

std::string describe_dimensions(const std::vector<Dimension>& dims) {
  std::vector<std::string> parts;
  parts.reserve(dims.size());
  for (const Dimension& dim : dims) {
    parts.push_back(fmt::format("{}={}{}", dim.name, dim.size, dim.is_default ? " (default)" : ""));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string default_dimensions_note(const std::vector<Dimension>& dims) {
  if (std::ranges::none_of(dims, &Dimension::is_default)) return {};
  return fmt::format("\nThe sizes were {}; --dim NAME=SIZE changes them.", describe_dimensions(dims));
}

}  // namespace optally::runtime
