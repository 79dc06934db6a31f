#include "trace/import/xla/op_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace optally::trace {
namespace {

/// Every level is a range, so a file must not be able to ask for any number of them.
constexpr size_t deepest_scope = 64;

bool is_identifier_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Scopes that tracing, control flow and replication add around the user's.
bool is_structural(std::string_view scope) {
  const std::string_view stem = without_instance_number(scope);
  return stem.empty() || stem.starts_with("branch_") ||
         is_one_of(stem, {"body", "body_pred", "checkpoint", "closed_call", "cond", "ConstantFolding", "else", "Func",
                          "PartitionedCall", "pjit", "remat", "remat2", "rematted_computation", "replica", "scan",
                          "shard_map", "StatefulPartitionedCall", "then", "while"});
}

/// Keras opens a scope with the name of the optimiser's class.
bool is_optimiser(std::string_view scope) {
  std::string name(without_instance_number(scope));
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return is_one_of(name, {"adadelta", "adafactor", "adagrad", "adam", "adamax", "adamw", "adamweightdecay", "ftrl",
                          "lamb", "lion", "nadam", "rmsprop", "sgd"});
}

class ScopeParser {
 public:
  NameScopes parse(std::string_view op_name) && {
    // Brackets hold a primitive's parameters, and XLA joins the names of merged instructions with semicolons.
    op_name = op_name.substr(0, op_name.find_first_of("[;"));
    const size_t last = op_name.rfind('/');
    const std::string_view op = op_name.substr(last + 1);
    if (op.starts_with("ResourceApply") || op.starts_with("ResourceSparseApply")) scopes_.pass = Pass::update;
    for (size_t start = 0; last != std::string_view::npos && start <= last;) {
      const size_t end = op_name.find('/', start);
      add(op_name.substr(start, end - start));
      start = end + 1;
    }
    if (scopes_.pass == Pass::update) scopes_.modules.clear();
    return std::move(scopes_);
  }

 private:
  void add(std::string_view scope) {
    // JAX wraps a scope in the transformations that were applied outside it: `transpose(jvp(encoder))`.
    const size_t opening = scope.rfind('(');
    const std::string_view wrappers = scope.substr(0, opening + 1);
    std::string_view label = scope.substr(opening + 1);
    label = label.substr(0, label.find(')'));

    if (wrappers.find("transpose(") != std::string_view::npos && !transposed_at_) {
      scopes_.pass = Pass::backward;
      transposed_at_ = {scopes_.modules.size(), label};
    } else if (wrappers.find("jvp(") != std::string_view::npos && transposed_at_ && transposed_at_->label == label) {
      // The gradient of a checkpointed function lists the forward scopes a second time.
      scopes_.modules.resize(std::min(scopes_.modules.size(), transposed_at_->depth));
    } else if (is_one_of(without_instance_number(scope), {"gradient_tape", "gradients"})) {
      // What comes before it is the optimiser that asked for the gradients.
      scopes_ = {.pass = Pass::backward};
      return;
    } else if (scopes_.pass == Pass::forward && is_optimiser(scope)) {
      scopes_.pass = Pass::update;
    }
    const bool is_gradient_op = scopes_.pass == Pass::backward && scope.ends_with("_grad");
    if (is_structural(label) || scope == "jit(main)" || is_gradient_op) return;
    if (scopes_.modules.size() < deepest_scope) scopes_.modules.push_back(label);
  }

  struct TransposedScope {
    size_t depth;
    std::string_view label;
  };
  NameScopes scopes_;
  std::optional<TransposedScope> transposed_at_;
};

}  // namespace

std::optional<TensorFlowOp> parse_tensorflow_op(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == 0 || colon == std::string_view::npos || colon + 1 == text.size()) return std::nullopt;
  const TensorFlowOp op{text.substr(0, colon), text.substr(colon + 1)};
  const auto fits_name = [](char c) {
    return is_identifier_character(c) || c == '/' || c == '.' || c == '-' || c == '>';
  };
  const bool is_capitalised = op.type.front() == '_' || (op.type.front() >= 'A' && op.type.front() <= 'Z');
  if (!is_capitalised || !std::ranges::all_of(op.type, is_identifier_character)) return std::nullopt;
  return std::ranges::all_of(op.name, fits_name) ? std::optional(op) : std::nullopt;
}

bool runs_other_ops(std::string_view tensorflow_type) {
  // A tf.function's type is its name, such as `__inference_train_step_42`.
  return tensorflow_type.starts_with("__") ||
         is_one_of(tensorflow_type, {"Case", "For", "If", "PartitionedCall", "StatefulPartitionedCall", "StatelessCase",
                                     "StatelessIf", "StatelessWhile", "While", "XlaLaunch", "XlaLaunchV2", "_XlaRun"});
}

NameScopes parse_name_scopes(std::string_view op_name) { return ScopeParser().parse(op_name); }

std::string_view without_instance_number(std::string_view name) {
  const size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && last + 1 < name.size() && name[last] == '_' ? name.substr(0, last) : name;
}

}  // namespace optally::trace
