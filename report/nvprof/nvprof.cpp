#include "report/nvprof/nvprof.hpp"

#include <fmt/ranges.h>

#include <array>

#include "report/core/unreadable_rank.hpp"
#include "report/metrics/warnings.hpp"
#include "report/nvprof/sections.hpp"
#include "report/nvprof/subset.hpp"
#include "report/part/part_source.hpp"
#include "report/text/named_lists.hpp"
#include "report/text/naming.hpp"
#include "trace/demangle.hpp"

namespace optally::report::nvprof {
namespace {

struct TableName {
  std::string_view name;
  View view;
  bool gpu;
};

constexpr auto table_names = std::to_array<TableName>({{"gpu", View::summary, true},
                                                       {"api", View::summary, false},
                                                       {"gpu_trace", View::trace, true},
                                                       {"api_trace", View::trace, false}});

Settings settings_of(const Options& options) {
  if (options.format != "text" && options.format != "csv") {
    throw std::runtime_error(
        fmt::format("nvprof's style has no format '{}'; choose text or csv", printable(options.format)));
  }
  Settings settings{.gpu = options.tables.empty(), .api = options.tables.empty(), .csv = options.format == "csv"};
  for (const std::string& name : options.tables) {
    const TableName& table = find_named(table_names, "nvprof table", name);
    if ((settings.gpu || settings.api) && table.view != settings.view) {
      throw std::runtime_error("nvprof's style prints either summaries or traces, not both");
    }
    settings.view = table.view;
    (table.gpu ? settings.gpu : settings.api) = true;
  }
  return settings;
}

}  // namespace

std::string remark(const Settings& settings, std::string_view text) {
  return fmt::format("{}{}\n", settings.prefix,
                     settings.csv ? without_formulas(printable(text), ",;") : printable(text));
}

void Output::say(std::string_view text) const { write(remark(settings, text)); }

void Output::begin(const trace::Catalog& catalog, int64_t untimed_records) const {
  if (untimed_records > 0) say(fmt::format("Warning: Found {} invalid records in the result.", untimed_records));
  const TraceInfo info{.properties = catalog.properties, .losses = catalog.losses};
  for (const std::string& warning : list_warnings(info)) say("Warning: " + warning);
  if (info.ran_on_cpu()) say("Warning: This ran on the CPU, so there are only ranges, with their host times.");
  say("Profiling result:");
}

std::string Output::kernel_name(std::string_view recorded) const {
  return settings.demangle ? trace::demangle(recorded) : std::string(recorded);
}

std::string device_label(const trace::Device& device) { return fmt::format("{} ({})", device.name, device.ordinal); }

void check(const Settings& settings, const Selection& selection) {
  const Options options;
  const Writer nowhere;
  const Table table =
      settings.view == View::trace ? empty_trace_table(settings) : SummaryPrinter({settings, options, nowhere}).table();
  if (selection.sort.empty() || table.find(selection.sort) != nullptr) return;
  std::vector<std::string_view> keys;
  for (const Column& column : table.columns) {
    if (column.show == Show::always) keys.push_back(column.key);
  }
  throw std::runtime_error(fmt::format("there is no column '{}' to sort by; choose from {}", printable(selection.sort),
                                       fmt::join(keys, ", ")));
}

void print(trace::Source& source, const Settings& settings, const Options& options, const Writer& write) {
  Subset subset(source, settings);
  trace::Source& wanted = settings.pid || !settings.devices.empty() ? subset : source;
  const Output output{settings, options, write};
  if (settings.view == View::summary) print_summary(wanted, output);
  if (settings.view == View::per_gpu) print_summary_per_gpu(wanted, output);
  if (settings.view == View::trace) print_trace(wanted, output);
}

void check_style(const Options& options) { check(settings_of(options), options.selection); }

void print_style(std::span<const Input> inputs, const Options& options, const Writer& write) {
  std::vector<UnreadableRank> unreadable;
  for (const Input& input : inputs) {
    std::shared_ptr<trace::Source> source;
    try {
      source = open_part(input, options.scope);
    } catch (const UnreadableRank& rank) {
      unreadable.push_back(rank);
      continue;
    }
    Settings settings = settings_of(options);
    const Output output{settings, options, write};
    const std::vector<trace::Process>& processes = source->catalog().processes;
    // A trace with no name comes from a run that has just ended, whose lines nvprof starts with the pid.
    if (input.name.empty() && !processes.empty()) {
      settings.prefix = fmt::format("=={}== ", processes.front().pid);
      output.say("Profiling application: " + processes.front().name);
    } else if (inputs.size() > 1) {
      output.say("Profiling application: " + input.name);
    }
    print(*source, settings, options, write);
  }
  const trace::Losses left_out = losses_without(unreadable, inputs.size());
  for (const std::string& note : left_out.notes) write(remark(settings_of(options), "Warning: " + note));
}

}  // namespace optally::report::nvprof
