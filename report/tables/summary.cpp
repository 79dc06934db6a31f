#include "report/metrics/allocator_summary.hpp"
#include "report/metrics/rank_summary.hpp"
#include "report/tables/columns.hpp"

namespace optally::report {
namespace {

void add_times(SummaryBuilder& row, const ReportContext& context) {
  const Profile& profile = context.profile;
  const Summary& summary = context.summary;
  constexpr Unit time = Unit::nanoseconds;
  row.add("device", "The GPUs, or the CPU, that the work ran on", Unit::word, optional_text(summary.device));
  row.add("measure", "`gpu` or `host`: the time by which operators and ranges are measured", Unit::word,
          std::string_view(profile.on_host() ? "host" : "gpu"));
  row.add("lead_view", "`ops`, `modules`, `ranges` or `gpu`: the table that explains most of the time", Unit::word,
          context.lead_view());
  row.add("gpu_ns", "The sum of all kernels, copies and memsets", time, summary.gpu);
  row.add("gpu_busy_ns", "How long a GPU ran any work, summed over the GPUs", time, summary.gpu_busy);
  row.add("gpu_span_ns", "From a GPU's first work to its last, summed over the GPUs", time, summary.gpu_span);
  row.add("gpu_calls", "The number of kernels, copies and memsets", Unit::count, summary.gpu_calls);
  row.add("unattributed_ns", "GPU time that belongs to no range", time, profile.get<Unattributed>().time);
  row.add("wall_ns", "From the first reported event to the last, summed over the traces", time, profile.info.wall);
  row.add("available_ns", "The wall time once for each GPU, which is operator + other - overlap + idle", time,
          summary.available);
  row.add("operator_ns", "The time of all operators", time, summary.operators);
  row.add("other_ns", "GPU time in no operator", time, summary.other);
  row.add("overlap_ns", "Time that counts more than once, because work ran side by side", time, summary.overlap);
  row.add("idle_ns", "Time in which nothing ran", time, summary.idle);
}

void add_iteration_times(SummaryBuilder& row, const ReportContext& context) {
  const IterationTotals& iterations = context.profile.get<IterationTotals>();
  const Timing wall(iterations.wall);
  const auto add = [&](std::string_view key, std::string_view description, Nanos Distribution::* field) {
    row.add(key, description, Unit::nanoseconds, wall.statistic(field));
  };
  row.add("iterations", "The number of iterations; a trace with none is one", Unit::count, context.summary.iterations);
  row.add("iterations_inferred", "Whether they were inferred from what repeats, since none is marked", Unit::word,
          iterations.inferred);
  add("iteration_median_ns", "The median wall time of an iteration", &Distribution::median);
  add("iteration_p95_ns", "The 95th percentile of an iteration's wall time", &Distribution::p95);
  add("iteration_stddev_ns", "The standard deviation of an iteration's wall time", &Distribution::deviation);
  add("iteration_mean_ns", "The mean wall time of an iteration", &Distribution::mean);
  add("iteration_min_ns", "The shortest iteration", &Distribution::min);
  add("iteration_max_ns", "The longest iteration", &Distribution::max);
  row.add("iteration_gpu_median_ns", "The median GPU time launched in an iteration", Unit::nanoseconds,
          context.profile.on_host() ? std::nullopt : Timing(iterations.gpu).statistic(&Distribution::median));
  row.add(exact_quantiles_column.key, exact_quantiles_column.description, Unit::word, wall.exact());
}

void add_losses(SummaryBuilder& row, const ReportContext& context) {
  const trace::Losses& losses = context.profile.info.losses;
  const Unattributed& unattributed = context.profile.get<Unattributed>();
  row.add("complete", "False if a recording did not finish, or a file is cut short or damaged", Unit::word,
          losses.complete);
  row.add("gpu_traced", "False if GPU work could not be traced", Unit::word, losses.gpu_traced);
  row.add("dropped_records", "Records that were lost while recording", Unit::count, losses.dropped_records);
  row.add("launches_without_record", "Launches whose GPU work is not in the trace", Unit::count,
          losses.launches_without_record);
  row.add("ignored_events", "Events in the file of kinds that optally does not read", Unit::count,
          losses.ignored_events);
  row.add("records_without_call", "GPU records whose launch is not in the trace", Unit::count,
          unattributed.without_call.calls());
  row.add("untimed_records", "GPU records with no usable times, which count as calls", Unit::count,
          context.summary.untimed_records);
  row.add("unclosed_ranges", "Ranges that the program never closed", Unit::count, unattributed.unclosed_ranges);
}

void add_ranks(SummaryBuilder& row, const ReportContext& context) {
  const RankSummary job(context.profile);
  const bool any = !job.ranks.empty();
  const Straggler straggler = any ? job.straggler() : Straggler();
  row.add("ranks", "The number of ranks", Unit::count, known_if(any, job.ranks.size()));
  row.add("slowest", "The rank that the others wait for, or else the one with most compute time", Unit::word,
          optional_text(any ? job.names[straggler.index] : ""));
  row.add("slowest_rank", "Its number", Unit::count, any ? job.ranks[straggler.index].number : std::nullopt);
  row.add("slowest_in", "The range, call or kernel in which it spends most time beyond the others", Unit::word,
          optional_text(straggler.site ? context.rows.text(straggler.site->name) : ""));
  row.add("communication_ns", "The ranks' time in communication", Unit::nanoseconds,
          known_if(any, job.across(&Rank::communication).total()));
  row.add("communication_overlap_ns", "The part of it that overlaps compute", Unit::nanoseconds,
          known_if(job.any_on_gpu(), job.across(&Rank::overlap).total()));
}

void add_graph(SummaryBuilder& row, const ReportContext& context) {
  const int64_t nodes = context.outline().node_count();
  const std::optional<OperatorId> peak = context.lifetimes().peak();
  row.add("nodes", "The number of nodes in the graph as it was written", Unit::count, known_if(nodes > 0, nodes));
  row.add("folded_nodes", "How many of them no longer run", Unit::count,
          known_if(nodes > 0, context.outline().folded_nodes()));
  row.add("kept_bytes", "The activations kept for the backward pass", Unit::bytes,
          if_kept_is_known(context, context.lifetimes().kept_bytes()));
  row.add("peak_live_bytes", "The most activations that are alive at once", Unit::bytes,
          peak ? context.rows.facts(*peak)->live_bytes : std::nullopt);

  const std::vector<NamedAllocator> allocators = list_allocators(context.profile);
  const AllocatorUse* fullest = allocators.empty() ? nullptr : allocators.front().use;
  row.add("peak_allocated_bytes", "The most that the program had allocated on a GPU, or else on the CPU", Unit::bytes,
          fullest != nullptr && fullest->before_trace ? std::optional(fullest->peak) : std::nullopt);
  const TextId peak_operator = fullest != nullptr ? fullest->at_peak.op : TextId::empty;
  row.add("peak_operator", "The operator that runs at either peak", Unit::word,
          optional_text(peak ? context.rows.name(*peak) : context.rows.text(peak_operator)));
}

Table summary_table(const ReportContext& context) {
  SummaryBuilder row;
  add_times(row, context);
  add_iteration_times(row, context);
  add_losses(row, context);
  add_ranks(row, context);
  add_graph(row, context);
  return row.finish();
}

}  // namespace

TableKinds summary_tables() {
  return {
      {"summary", "The whole report; JSON has it under `summary`", summary_table,
       collectors<Allocators, CodeTimes, RangeTree, RankTotals>},
  };
}

}  // namespace optally::report
