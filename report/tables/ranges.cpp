#include "report/tables/columns.hpp"
#include "report/text/naming.hpp"

namespace optally::report {
namespace {

struct RangeRow {
  RangeId range;
  RangeTotals::Sums sums;
  Timing time;
  /// In the tree only.
  PathId path{};
  int64_t depth = 0;
};

Nanos range_time(const Profile& profile, const RangeTotals::Sums& sums) {
  return profile.on_host() ? sums.host_total : sums.total;
}

Column domain_column(Show show) {
  return {"domain", "Domain", "The range's NVTX domain; empty for the default one", Unit::word, show};
}

void add_range_totals(TableBuilder<RangeRow>& table, const ReportContext& context) {
  const Profile& profile = context.profile;
  const Nanos whole = profile.on_host() ? profile.info.wall : context.summary.gpu;
  table.add({"name", "Name", "The range's name", Unit::name},
            [&](const RangeRow& row) { return context.rows.name(row.range); });
  table.add(
      {"percent", "Share", "Its share of all GPU time, or of the wall time if there is no GPU work", Unit::percent},
      [&, whole](const RangeRow& row) { return percent(range_time(profile, row.sums), whole); });
  table.add({"total_ns", "Total", "Its total GPU time, or its host time if there is no GPU work", Unit::nanoseconds},
            [&](const RangeRow& row) { return range_time(profile, row.sums); });
  table.add({"gpu_self_ns", "Self", "GPU time launched while it was the innermost range", Unit::nanoseconds,
             if_on_gpu(profile, Show::always)},
            [](const RangeRow& row) { return row.sums.self; });
  table.add({"gpu_total_ns", "GPU total", "All GPU time launched while it was open", Unit::nanoseconds, Show::data},
            [](const RangeRow& row) { return row.sums.total; });
}

void add_range_calls(TableBuilder<RangeRow>& table, const Profile& profile) {
  table.add({"calls", "Calls", "How many times it was opened, or replayed from a CUDA graph"},
            [](const RangeRow& row) { return row.sums.calls; });
  table.add({"host_ns", "Host", "How long its calls were open on the host", Unit::nanoseconds,
             if_on_gpu(profile, Show::if_room)},
            [](const RangeRow& row) { return row.sums.host; });
  add_distribution(table);
  table.add(domain_column(Show::always), [&](const RangeRow& row) { return profile.rows.domain(row.range); });
}

/// They are known only where backward functions were tied to their forward operators.
void add_range_passes(TableBuilder<RangeRow>& table, const ReportContext& context) {
  const Profile& profile = context.profile;
  const CodeTimes& code = profile.get<CodeTimes>();
  const bool known = code.backward_paths.begin() != code.backward_paths.end();
  const auto add = [&](const Column& column, const IdVector<PathId, TimeSums>& paths) {
    const auto sums = std::make_shared<const IdVector<RangeId, TimeSums>>(known ? context.ranges().sum(paths)
                                                                                : IdVector<RangeId, TimeSums>());
    table.add(column, [&profile, sums, known](const RangeRow& row) {
      return known_if(known, profile.measure((*sums)[row.range]));
    });
  };
  add({"forward_ns", "Forward", "The time of the forward work that was launched in it", Unit::nanoseconds,
       Show::if_room},
      code.forward_paths);
  add({"backward_ns", "Backward", "The time of that work's backward functions, wherever they ran", Unit::nanoseconds,
       Show::if_room},
      code.backward_paths);
}

Table ranges_table(const ReportContext& context) {
  const Profile& profile = context.profile;
  TableBuilder<RangeRow> table(by_total(fmt::format("Ranges by {}", measure_name(profile)), 0), [&](const auto& emit) {
    const RangeTotals& ranges = context.ranges();
    const auto key_of = [&](RangeId range) {
      return SortKey{range_time(profile, ranges[range]), context.rows.name(range)};
    };
    for (const RangeId range : largest_first(context.rows.ranges.ids(), key_of)) {
      if (ranges[range].calls == 0) continue;
      const CallTimes times = ranges.times(range);
      emit({range, ranges[range], Timing(profile.measure(times))});
    }
  });
  add_range_totals(table, context);
  add_range_passes(table, context);
  add_range_calls(table, profile);
  return table.finish();
}

Table tree_table(const ReportContext& context) {
  const Profile& profile = context.profile;
  const RowIndex& rows = context.rows;
  Table start = by_total(fmt::format("Range tree by {}", measure_name(profile)), 0);
  start.nested = true;
  TableBuilder<RangeRow> table(std::move(start), [&](const auto& emit) {
    const RangeTree& tree = profile.get<RangeTree>();
    const auto key_of = [&](PathId path) {
      return SortKey{profile.measure(tree.paths[path].calls).total(), rows.name(path)};
    };
    // Ranges outside the reported phases have no calls and get no row, so their children are shown less deep.
    std::vector<int64_t> shown_depths{0};
    walk_tree(rows, largest_first(rows.paths.ids(), key_of), [&](PathId path, uint32_t depth) {
      const CallTimes& calls = tree.paths[path].calls;
      const RangeTotals::Sums sums{.calls = calls.host.calls(),
                                   .host = calls.host.total(),
                                   .self = tree.paths[path].self,
                                   .total = calls.gpu.total(),
                                   .host_total = calls.host.total()};
      shown_depths.resize(depth + 1);
      shown_depths.push_back(shown_depths.back() + (sums.calls > 0 ? 1 : 0));
      if (sums.calls > 0) emit({rows.range_of(path), sums, Timing(profile.measure(calls)), path, shown_depths[depth]});
    });
  });
  const RangeBusyTime& times = profile.get<RangeBusyTime>();
  const Show show = if_on_gpu(profile, Show::always);
  table.add({"depth", "Depth", "How many rows enclose it; rows are in depth-first order", Unit::count, Show::data},
            &RangeRow::depth);
  add_range_totals(table, context);
  table.add({"gpu_busy_ns", "Busy", "The union of a call's GPU work, summed over the calls", Unit::nanoseconds, show},
            [&](const RangeRow& row) { return times.busy[row.path]; });
  table.add({"gpu_span_ns", "Span", "From the start of a call's GPU work to its end, summed over the calls",
             Unit::nanoseconds, show},
            [&](const RangeRow& row) { return times.span[row.path]; });
  add_range_calls(table, profile);
  return table.finish();
}

/// A GPU activity or an API function under a range.
template <class Id>
struct ContentRow {
  RangeId range;
  Id id;
  Nanos range_total;
  Timing time;
};

/// Each range's rows are together, and the range with most time is first.
template <class Id>
TableBuilder<ContentRow<Id>> contents_table(const ReportContext& context, std::string title,
                                            const RowMap<Stats, PathId, Id>& charged, const Column& name) {
  using Row = ContentRow<Id>;
  const RowIndex& rows = context.rows;
  TableBuilder<Row> table({.title = std::move(title)}, [&](const auto& emit) {
    const RowMap<Stats, RangeId, Id> contents = context.ranges().contents(charged, context.summary.unlisted_ranges);
    IdVector<RangeId, Nanos> totals;
    for (const auto& [key, time] : contents) totals[std::get<RangeId>(key)] += time.total();
    IdVector<RangeId, int64_t> places;
    const auto key_of_range = [&](RangeId range) { return SortKey{totals[range], rows.name(range)}; };
    for (int64_t place = 0; const RangeId range : largest_first(totals.ids(), key_of_range)) places[range] = place++;

    const auto by_time = entries_largest_first(contents, [&](const auto& key, const Stats& time) {
      return SortKey{time.total(), rows.name(std::get<Id>(key))};
    });
    for (const auto* entry :
         largest_first(by_time, [&](const auto* other) { return SortKey{-places[std::get<RangeId>(other->first)]}; })) {
      const auto& [key, time] = *entry;
      const auto [range, id] = key;
      emit({range, id, totals[range], Timing(time)});
    }
  });
  table.add({"range", "Range", "A range that it ran under, at any depth", Unit::name},
            [&](const Row& row) { return rows.name(row.range); });
  table.add(domain_column(Show::if_room), [&](const Row& row) { return rows.domain(row.range); });
  table.add(name, [&](const Row& row) { return rows.name(row.id); });
  add_timing(table, "Its share of the time of this range's rows", [](const Row& row) { return row.range_total; });
  return table;
}

Table range_gpu_table(const ReportContext& context) {
  auto table = contents_table(context, "GPU activities in each range", context.profile.get<RangeContents>().activities,
                              activity_name_column);
  table.add(activity_kind_column,
            [&](const ContentRow<ActivityId>& row) { return name_of(context.rows.kind(row.id)); });
  return table.finish();
}

Table range_api_table(const ReportContext& context) {
  return contents_table(context, "API calls in each range", context.profile.get<RangeContents>().api_calls,
                        api_name_column)
      .finish();
}

}  // namespace

TableKinds range_tables() {
  return {
      {"ranges", "Each range name in a domain", ranges_table, collectors<CodeTimes, RangeTree>},
      {"range_gpu", "Each GPU activity under each range", range_gpu_table, collectors<RangeTree, RangeContents>},
      {"range_api", "Each API function under each range", range_api_table, collectors<RangeTree, RangeContents>},
      {"tree", "Each range under the same enclosing ranges", tree_table, collectors<RangeTree, RangeBusyTime>},
  };
}

}  // namespace optally::report
