#include "report/collectors/ranks.hpp"

#include <algorithm>

#include "report/text/naming.hpp"

namespace optally::report {
namespace {

bool is_parallel(const trace::Catalog& catalog) {
  for (trace::NameId name = 0; name < catalog.names.size(); ++name) {
    if (is_communication_kernel(catalog.names[name]) || is_communication_range(catalog.names[name])) return true;
  }
  return catalog.processes.size() > 1;
}

}  // namespace

bool RankTotals::start(const WalkState& at) {
  const bool user_names_communication =
      std::ranges::count(at.options.scope.categories, name_of(Category::communication), &CategoryRule::category) > 0;
  if (!at.options.always_ranks && !user_names_communication && !is_parallel(at.catalog)) return false;
  processes_.resize(at.catalog.processes.size());
  wait_for_workers_ = at.rows.intern(wait_for_loader_workers);
  return true;
}

bool RankTotals::communicates(const WalkState& at, const OpenRange& range) {
  std::optional<bool>& known = communicating_ranges_[range.info.id];
  if (!known) known = is_communication_range(at.rows.text(range.info.name));
  return *known;
}

void RankTotals::on_range_begin(const WalkState& at, const OpenRange& range) {
  timer_.on_range_begin(range);
  if (!range.in_scope) return;
  // Ranges and activities are compared only in a trace that has no operators.
  if (!at.rows.has_operators()) recursion_.on_range_begin(at, range);
  ProcessWork& process = processes_[at.process];
  process.has_workers |= range.info.name == wait_for_workers_;
  if (communicates(at, range) && process.open_communications++ == 0) process.communicating_since = range.start;
}

void RankTotals::on_range_end(const WalkState& at, const EndedRange& ended) {
  const OpenRange& range = ended.range;
  const std::optional<SelfTime> self = timer_.on_range_end(at, ended);
  if (!range.in_scope) return;
  ProcessWork& process = processes_[at.process];
  if (self && !communicates(at, range)) process.self_times[{self->place, self->name}] += self->time;
  const Nanos end = range.start + ended.host_time;
  process.extent.cover(range.start, end);
  if (communicates(at, range) && --process.open_communications == 0) {
    process.rank.host_communication += length(process.communicating_since, end);
  }

  if (range.op) {
    next_row(process.operators, range.info.id, process.last_operator).merge(ended.sums());
    if (!communicates(at, range)) process.operator_host_time += ended.host_time;
  } else if (!at.rows.has_operators() && !recursion_.on_range_end(at, range) && !range.info.in_run_domain) {
    process.ranges[range.info.id].merge(ended.sums());
  }
}

void RankTotals::on_iteration_end(const WalkState& at, const Iteration& iteration) {
  if (!iteration.whole) return;
  ++processes_[at.process].rank.iterations;
  processes_[at.process].rank.iterations_wall += iteration.wall;
}

void RankTotals::on_call(const WalkState& at, const AttributedCall& call) {
  if (const std::optional<SelfTime> self = timer_.on_call(at, call))
    processes_[at.process].self_times[{self->place, self->name}] += self->time;
}

void RankTotals::on_record(const WalkState& at, const AttributedRecord& work) {
  const trace::GpuRecord& record = work.record;
  ProcessWork& process = processes_[at.process];
  process.has_records = true;
  if (!at.rows.has_operators()) process.activities[work.activity].gpu += work.duration;
  process.rank.gpu += work.duration;
  if (work.duration == 0) return;
  process.extent.cover(record.start, record.end);
  const bool communicates = at.rows.traits(work.activity).category == Category::communication;
  if (!communicates) {
    const TextId name = work.op != nullptr ? work.op->info.name : at.rows.name_id(work.activity);
    next_row(process.compute_times, {name}, process.last_compute_time) += work.duration;
  }
  if (record.kind == trace::GpuKind::memcpy || record.kind == trace::GpuKind::memset) {
    process.rank.copies += work.duration;
    return;
  }

  DeviceWork& device = next_row(process.devices, record.device, process.last_device);
  (communicates ? device.communication : device.compute).add(record, at.now);
  device.either.add(record, at.now);
  if (communicates) process.rank.communication_kernels.merge(Occurrences::one(record.start, work.duration));
}

void RankTotals::finish(const WalkState& at, TraceInfo& info) {
  // Launchers and data loaders are processes too. Ranks are those that do the kind of work that the trace is about.
  const bool has_workers = std::ranges::any_of(processes_, &ProcessWork::has_workers);
  const auto is_rank = [&](const ProcessWork& process) {
    if (!at.rows.on_host()) return process.has_records;
    // A DataLoader's workers run operators too, but have no workers of their own and do not communicate.
    if (has_workers && !process.has_workers && process.rank.host_communication == 0) return false;
    return !(at.rows.has_operators() ? process.operators : process.ranges).empty();
  };
  for (size_t index = 0; index < processes_.size(); ++index) {
    if (!is_rank(processes_[index])) continue;
    add_spread(at, processes_[index]);
    Rank& rank = ranks.emplace_back(sum_up(at, processes_[index]));
    rank.number = at.catalog.processes[index].rank;
    rank.pid = at.catalog.processes[index].pid;
    rank.file = at.options.file;
    rank.communication_kernels.longest.start -= info.origin;
  }
  processes_.clear();
}

Rank RankTotals::sum_up(const WalkState& at, const ProcessWork& process) {
  Rank rank = process.rank;
  rank.wall = process.extent.length();
  rank.on_host = at.rows.on_host();
  if (rank.on_host) {
    rank.communication = rank.host_communication;
    rank.compute = at.rows.has_operators() ? process.operator_host_time : rank.wall - rank.communication;
  }
  for (const auto& [index, device] : process.devices) {
    rank.compute += device.compute.total;
    rank.communication += device.communication.total;
    rank.overlap += device.compute.total + device.communication.total - device.either.total;
  }
  return rank;
}

void RankTotals::add_spread(const WalkState& at, const ProcessWork& process) {
  RowIndex& rows = at.rows;
  const auto add = [&](SpreadKind kind, TextId name, TextId qualifier, const TimeSums& sums) {
    spread[{kind, name, qualifier}].add(rows.on_host() ? sums.host : sums.gpu, ranks.size());
  };
  for (const auto& [key, time] : process.compute_times) compute_spread[key].add(time, ranks.size());
  for (const auto& [key, time] : process.self_times) host_spread[key].add(time, ranks.size());
  if (rows.has_operators()) {
    for (const auto& [range, sums] : process.operators)
      add(SpreadKind::op, rows.name_id(range), rows.domain_id(range), sums);
  } else if (!process.ranges.empty()) {
    for (const auto& [range, sums] : process.ranges)
      add(SpreadKind::range, rows.name_id(range), rows.domain_id(range), sums);
  } else {
    for (const auto& [activity, sums] : process.activities) {
      add(SpreadKind::gpu, rows.name_id(activity), rows.intern(name_of(rows.kind(activity))), sums);
    }
  }
}

void RankTotals::merge(const RankTotals& other, const IdMapping& ids) {
  for (const auto& [key, theirs] : other.spread) spread[ids(key)].merge(theirs, ranks.size());
  for (const auto& [key, theirs] : other.host_spread) host_spread[ids(key)].merge(theirs, ranks.size());
  for (const auto& [key, theirs] : other.compute_spread) compute_spread[ids(key)].merge(theirs, ranks.size());
  ranks.insert(ranks.end(), other.ranks.begin(), other.ranks.end());
}

}  // namespace optally::report
