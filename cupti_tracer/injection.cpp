#include "cupti_tracer/injection.hpp"

#include <cstdlib>
#include <type_traits>

namespace optally::tracer {
namespace {

void each_variable(auto& injection, auto visit) {
  visit("OPTALLY_RECORD_OUTPUT", injection.destination.pattern);
  visit("OPTALLY_RECORD_RUN", injection.destination.run);
  visit("OPTALLY_RECORD_LAUNCHED_AT", injection.destination.launched_at);
  visit("OPTALLY_RECORD_REPLACEABLE", injection.destination.replaceable);
  visit(run_folder_variable, injection.run_folder);
  visit("OPTALLY_RECORD_PAUSED", injection.paused);
  visit("OPTALLY_RECORD_START_AT", injection.start_at);
  visit("OPTALLY_RECORD_STOP_AT", injection.stop_at);
  visit("OPTALLY_RECORD_PROFILER_API", injection.profiler_api);
  visit("OPTALLY_RECORD_RANGE", injection.range);
  visit("OPTALLY_RECORD_LABEL", injection.label);
  visit("OPTALLY_RECORD_PYTORCH", injection.pytorch);
}

}  // namespace

std::vector<std::pair<std::string, std::string>> Injection::to_environment() const {
  std::vector<std::pair<std::string, std::string>> variables;
  each_variable(*this, [&]<class T>(const char* name, const T& value) {
    if constexpr (std::is_integral_v<T>) {
      variables.emplace_back(name, std::to_string(value));
    } else {
      variables.emplace_back(name, value);
    }
  });
  return variables;
}

std::optional<Injection> Injection::from_environment() {
  Injection injection;
  each_variable(injection, []<class T>(const char* name, T& value) {
    const char* text = std::getenv(name);
    if (text == nullptr) return;
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(std::strtoull(text, nullptr, 10));
    } else {
      value = text;
    }
  });
  if (injection.destination.pattern.empty() && !injection.paused) return std::nullopt;
  return injection;
}

}  // namespace optally::tracer
