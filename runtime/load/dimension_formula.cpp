#include "runtime/load/dimension_formula.hpp"

#include <algorithm>
#include <cctype>

#include "runtime/load/parse_number.hpp"

namespace optally::runtime {
namespace {

/// By recursive descent. After a failure it goes on with a harmless value.
class FormulaParser {
 public:
  using Lookup = std::function<std::optional<int64_t>(const std::string&)>;

  FormulaParser(std::string_view text, const Lookup& size_of) : rest_(text), size_of_(size_of) {}

  std::optional<int64_t> parse() {
    const int64_t value = sum();
    return failed_ || !rest_.empty() ? std::nullopt : std::optional(value);
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  int64_t sum() {
    int64_t value = product();
    while (true) {
      if (take("+")) {
        fail_if(__builtin_add_overflow(value, product(), &value));
      } else if (take("-")) {
        fail_if(__builtin_sub_overflow(value, product(), &value));
      } else {
        return value;
      }
    }
  }

  int64_t product() {
    int64_t value = operand();
    while (true) {
      if (take("*")) {
        fail_if(__builtin_mul_overflow(value, operand(), &value));
      } else if (take("//") || take("/")) {
        const int64_t divisor = operand();
        fail_if(divisor <= 0);
        if (divisor > 0) value = value / divisor - (value % divisor < 0 ? 1 : 0);
      } else {
        return value;
      }
    }
  }

  int64_t operand() {
    if (take("(")) {
      const int64_t value = sum();
      fail_if(!take(")"));
      return value;
    }
    const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    const std::string word(rest_.begin(), std::ranges::find_if_not(rest_, in_word));
    rest_.remove_prefix(word.size());
    std::optional<int64_t> value = parse_number<int64_t>(word);
    if (!value && !word.empty()) value = size_of_(word);
    fail_if(!value);
    return value.value_or(1);
  }

  void fail_if(bool condition) { failed_ = failed_ || condition; }

  std::string_view rest_;
  const Lookup& size_of_;
  bool failed_ = false;
};

}  // namespace

std::optional<int64_t> evaluate_formula(std::string_view formula, const FormulaParser::Lookup& size_of) {
  constexpr size_t longest = 1000;  // This bounds the recursion.
  if (formula.size() > longest) return std::nullopt;
  return FormulaParser(formula, size_of).parse();
}

}  // namespace optally::runtime
