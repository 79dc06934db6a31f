#include "report/print/print.hpp"

#include <array>

#include "report/nvprof/nvprof.hpp"
#include "report/print/formats.hpp"
#include "report/print/layout.hpp"
#include "report/tables/styles.hpp"

namespace optally::report {
namespace {

struct Style {
  std::string_view name;
  /// As the functions of these names in print.hpp. A style may share our tables and renderers, or read the traces
  /// itself.
  std::function<void(const Options&)> check;
  std::function<void(std::span<const Input>, const Options&, const Writer&, const Report*)> print;
};

Style of_tables(std::string_view name, const Layout& layout) {
  return {name, std::bind_front(check_tables, layout), std::bind_front(print_tables, layout)};
}

/// Every value of --style is registered here.
const std::vector<Style>& styles() {
  static const std::vector<Style> all{
      of_tables("", {}),
      {"nvprof", nvprof::check_style,
       [](auto inputs, const Options& options, const Writer& write, const Report*) {
         nvprof::print_style(inputs, options, write);
       }},
      of_tables("theano",
                {.prefix = "theano_", .preface = theano_preface, .needs = theano_preface_needs, .each_trace = true}),
      of_tables("tensorflow", {.prefix = "tensorflow_", .closing = tensorflow_closing}),
      of_tables("mxnet", {.prefix = "mxnet_"}),
  };
  return all;
}

struct PhaseName {
  std::string_view name;
};

constexpr auto phases = std::to_array<PhaseName>({{"load"}, {"plan"}, {"warm-up"}, {"timed"}, {"all"}});

}  // namespace

std::vector<std::string_view> table_names() { return names_in(table_kinds()); }
std::vector<std::string_view> format_names() { return names_in(formats); }
std::vector<std::string_view> style_names() { return names_in(styles()); }

void check(const Options& options) {
  for (const std::string& phase : options.scope.phases) find_named(phases, "phase", phase);
  find_named(styles(), "style", options.style).check(options);
}

void print(std::span<const Input> inputs, const Options& options, const Writer& write, const Report* earlier) {
  const Style& style = find_named(styles(), "style", options.style);
  write_buffered(write, [&](const Writer& buffered) { style.print(inputs, options, buffered, earlier); });
}

}  // namespace optally::report
