#include "report/analysis/analyse.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/analysis/for_each_input.hpp"
#include "report/part/part_source.hpp"
#include "report/text/named_lists.hpp"
#include "report/walker/walker.hpp"

namespace optally::report {
namespace {

using AnalysedInput = Report::AnalysedInput;

ReportContext::Rescan rescan_of(std::vector<AnalysedInput> inputs, const Options& options) {
  return [inputs = std::move(inputs), scope = options.scope, progress = options.progress](
             EventRows wanted, const EventStream::Visit& visit) {
    for (const AnalysedInput& analysed : inputs) {
      const std::shared_ptr<trace::Source> source = analysed.input.open();
      const WalkOptions walk_options{.scope = scope,
                                     .file = inputs.size() > 1 ? analysed.input.name : "",
                                     .infers_iterations = true,
                                     .on_progress = [&] { progress(analysed.input.name, source->progress()); }};
      RowIndex rows;
      EventStream stream(analysed.info, wanted, visit);
      walk(*source, walk_options, rows, stream);
    }
  };
}

CollectorSet collectors_for(const AnalysisPlan& plan) {
  CollectorSet wanted = Summary::needs | plan.more_collectors;
  for (const TableKind* kind : plan.tables) wanted |= kind->needs;
  return wanted;
}

bool needs_ranks(size_t inputs, const Options& options) {
  const auto asked = [&](std::string_view table) { return std::ranges::count(options.tables, table) > 0; };
  return inputs > 1 || asked("ranks") || asked("spread");
}

}  // namespace

Report::Report(std::shared_ptr<const Profile> profile, std::vector<AnalysedInput> inputs, const Options& options,
               bool always_ranks)
    : profile_(std::move(profile)), inputs_(std::move(inputs)), always_ranks_(always_ranks) {
  std::string name = inputs_.size() == 1 ? inputs_[0].input.name : fmt::format("Sum of {} traces", inputs_.size());
  context_ = std::make_shared<ReportContext>(profile_, std::move(name), rescan_of(inputs_, options));
}

Table Report::table(std::string_view name) const {
  const TableKind& kind = find_named(table_kinds(), "table", name);
  if (!context_->profile.has(kind.needs)) {
    throw std::runtime_error(fmt::format("the table '{}' was not asked for when the traces were read", name));
  }
  Table table = kind.build(*context_);
  table.source = context_;
  return table;
}

Report Report::reuse(std::span<const Input> inputs, const Options& options, const AnalysisPlan& plan) const {
  if (plan.on_each_input || !profile_->has(collectors_for(plan)) ||
      needs_ranks(inputs.size(), options) != always_ranks_) {
    return analyse(inputs, options, plan);
  }
  std::vector<AnalysedInput> analysed = inputs_;
  for (AnalysedInput& each : analysed) each.input = part_of(inputs[each.index], options.scope);
  return {profile_, std::move(analysed), options, always_ranks_};
}

AnalysisPlan plan_of_tables(const Options& options) {
  AnalysisPlan plan;
  for (const std::string& name : options.tables) plan.tables.push_back(&find_named(table_kinds(), "table", name));
  for (const TableKind& kind : table_kinds()) {
    if (options.tables.empty() && kind.use == TableUse::summary) plan.tables.push_back(&kind);
  }
  return plan;
}

Report analyse(std::span<const Input> inputs, const Options& options, const AnalysisPlan& plan) {
  if (inputs.empty()) throw std::runtime_error("there are no traces to read");
  const CollectorSet wanted = collectors_for(plan);
  const bool streamed = std::ranges::count(plan.tables, TableUse::streamed, &TableKind::use) > 0;
  const bool keep_open = streamed && inputs.size() <= most_kept_open;
  const bool always_ranks = needs_ranks(inputs.size(), options);

  std::shared_ptr<Profile> sum;
  std::vector<AnalysedInput> analysed;
  const trace::Losses left_out = for_each_input(inputs, options, [&](OpenedInput opened) -> MergeInput {
    opened.walk_options.always_ranks = always_ranks;
    const auto profile = std::make_shared<Profile>(*opened.source, opened.walk_options, wanted);
    Input input = part_of(inputs[opened.index], options.scope);
    if (keep_open) input.open = [source = opened.source] { return source; };

    return [&, profile, input, index = opened.index] {
      analysed.push_back({index, input, profile->info});
      if (plan.on_each_input) plan.on_each_input(Report(profile, {analysed.back()}, options, always_ranks));
      if (sum) {
        sum->merge(*profile);
      } else {
        sum = profile;
      }
    };
  });
  sum->info.losses.merge(left_out);
  return {std::move(sum), std::move(analysed), options, always_ranks};
}

}  // namespace optally::report
