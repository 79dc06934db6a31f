#include "trace/import/merged_ranks.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "trace/normalise/spill_sorter.hpp"

namespace optally::trace {
namespace {

uint32_t process_of(const InMemoryTrace& trace, const HostSpan& span) {
  return trace.catalog().threads[span.thread].process;
}

/// The calls that give the GPU work, by correlation id.
class LaunchIndex {
 public:
  struct Launch {
    uint64_t correlation;
    Nanos start;
    uint32_t process;
    bool has_record = false;
  };

  explicit LaunchIndex(const InMemoryTrace& trace) : launches_(trace.store()) {
    const auto comes_first = [](const Launch& a, const Launch& b) { return key(a) < key(b); };
    SpillSorter<Launch, decltype(comes_first)> sorter(trace.store(), comes_first);
    for (const HostSpan& span : trace.spans()) {
      if (span.kind != EventKind::call) continue;
      const auto has = [&](const char* part) {
        return trace.catalog().names[span.name].find(part) != std::string::npos;
      };
      if (has("Launch") || has("Memcpy") || has("Memset")) {
        sorter.add({span.id, span.start, process_of(trace, span)});
      }
    }
    launches_ = sorter.to_vector();
  }

  /// Those that have the record's id and began before it, earliest first.
  auto candidates(const GpuRecord& record) {
    // The limit keeps the time linear for a file that gives all its calls one id.
    constexpr ptrdiff_t most = 1024;
    const Nanos latest = record.timed ? record.start : INT64_MAX;
    const auto first = std::ranges::lower_bound(launches_, record.correlation, {}, &Launch::correlation);
    const auto last = std::ranges::upper_bound(launches_, std::pair(record.correlation, latest), {}, key);
    return std::ranges::subrange(last - std::min(last - first, most), last);
  }

 private:
  static std::pair<uint64_t, Nanos> key(const Launch& launch) { return {launch.correlation, launch.start}; }

  SpillVector<Launch> launches_;
};

/// Tries each kind of evidence in turn, the surest first.
class RankAssignment {
 public:
  RankAssignment(InMemoryTrace& trace, const MergedFile& file, std::span<const uint32_t> callers)
      : trace_(trace), records_(trace.records()), file_(file), callers_(callers) {}

  void run() {
    const auto& processes = trace_.catalog().processes;
    if (match_tracks([&](uint32_t process) { return file_.labels[process]; }, &GpuTrack::label)) return;
    if (match_tracks([&](uint32_t process) { return processes[process].pid; }, &GpuTrack::pid)) return;
    if (follow_file_order()) return;
    LaunchIndex launches(trace_);
    if (!match_tracks_by_time(launches)) match_records_by_time(launches);
    if (guessed_) {
      add_once(trace_.catalog().losses.notes,
               "The file merges ranks without saying whose GPU work is whose, so some may be in the wrong rank. "
               "Give optally the ranks' own files.");
    }
  }

 private:
  void assign_by_track(const std::vector<uint32_t>& owners) {
    for (size_t index = 0; index < records_.size(); ++index)
      records_[index].process = owners[file_.places[index].track];
  }

  /// For a merge that gave each rank's host and GPU events one label, or one pid.
  template <class Key>
  bool match_tracks(auto key_of_process, Key GpuTrack::* key_of_track) {
    HashMap<Key, uint32_t> by_key;
    for (const uint32_t process : callers_) {
      if (!by_key.try_emplace(key_of_process(process), process).second) return false;
    }
    std::vector<uint32_t> owners;
    for (const GpuTrack& track : file_.tracks) {
      const auto found = by_key.find(track.*key_of_track);
      if (found == by_key.end()) return false;
      owners.push_back(found->second);
    }
    assign_by_track(owners);
    return true;
  }

  /// For a merge that put the files end to end. A record is then next to host events of its own rank.
  bool follow_file_order() {
    const SpillVector<HostSpan>& spans = trace_.spans();
    size_t runs = 0;
    uint32_t current = InMemoryTrace::any_process;
    for (const HostSpan& span : spans) {
      if (span.kind != EventKind::call || process_of(trace_, span) == current) continue;
      current = process_of(trace_, span);
      ++runs;
    }
    if (runs != callers_.size()) return false;

    const bool records_lead = file_.places.front().spans_before == 0;
    HashSet<uint32_t> owners;
    for (size_t index = 0; index < records_.size(); ++index) {
      const size_t next = file_.places[index].spans_before;
      const uint32_t process = process_of(trace_, spans[records_lead ? std::min(next, spans.size() - 1) : next - 1]);
      records_[index].process = process;
      owners.insert(process);
    }
    // With one owner, the file may have all its GPU events at one end.
    return owners.size() > 1;
  }

  /// The processes that could have launched most of a track's records. There are none if the track is shared.
  std::vector<std::vector<uint32_t>> likely_owners(LaunchIndex& launches) const {
    std::vector<std::map<uint32_t, size_t>> explained(file_.tracks.size());
    std::vector<size_t> explained_by_any(file_.tracks.size());
    for (size_t index = 0; index < records_.size(); ++index) {
      const uint32_t track = file_.places[index].track;
      const auto candidates = launches.candidates(records_[index]);
      for (const LaunchIndex::Launch& launch : candidates) ++explained[track][launch.process];
      if (!candidates.empty()) ++explained_by_any[track];
    }
    std::vector<std::vector<uint32_t>> owners(file_.tracks.size());
    for (size_t track = 0; track < owners.size(); ++track) {
      if (explained[track].empty()) continue;
      const size_t most = std::ranges::max(explained[track] | std::views::values);
      if (most * 4 < explained_by_any[track] * 3) continue;
      for (const auto& [process, count] : explained[track]) {
        if (count == most) owners[track].push_back(process);
      }
    }
    return owners;
  }

  /// For a merge that was sorted, where each rank has GPUs of its own. No work starts before its launch, which rules
  /// out the ranks that are behind; those that are ahead have their own GPUs matched first.
  bool match_tracks_by_time(LaunchIndex& launches) {
    if (file_.tracks.size() < callers_.size()) return false;
    std::vector<std::vector<uint32_t>> likely = likely_owners(launches);
    if (std::ranges::any_of(likely, &std::vector<uint32_t>::empty)) return false;
    std::vector<uint32_t> tracks(likely.size());
    std::iota(tracks.begin(), tracks.end(), 0);
    std::ranges::sort(tracks, {},
                      [&](uint32_t track) { return std::pair(likely[track].size(), file_.tracks[track].pid); });

    std::vector<uint32_t> owners(tracks.size());
    HashSet<uint32_t> taken;
    for (const uint32_t track : tracks) {
      const auto is_free = [&](uint32_t process) { return !taken.contains(process); };
      // Launchers start ranks in the order of their GPUs, so a tie goes to the lowest pid.
      owners[track] = std::ranges::min(likely[track], {}, [&](uint32_t process) {
        return std::pair(!is_free(process), trace_.catalog().processes[process].pid);
      });
      guessed_ |= likely[track].size() > 1 && std::ranges::count_if(likely[track], is_free) != 1;
      taken.insert(owners[track]);
    }
    assign_by_track(owners);
    return true;
  }

  /// The last resort: of the launches with one id, the first gets the first record.
  void match_records_by_time(LaunchIndex& launches) {
    struct RecordStart {
      Nanos start;
      size_t index;

      auto operator<=>(const RecordStart&) const = default;
    };
    SpillSorter<RecordStart> by_start(trace_.store());
    for (size_t index = 0; index < records_.size(); ++index) by_start.add({records_[index].start, index});
    uint32_t process = callers_.front();
    by_start.each([&](const RecordStart& next) {
      GpuRecord& record = records_[next.index];
      if (const auto candidates = launches.candidates(record); !candidates.empty()) {
        const auto waiting = std::ranges::find(candidates, false, &LaunchIndex::Launch::has_record);
        LaunchIndex::Launch& launch = waiting != candidates.end() ? *waiting : candidates.back();
        launch.has_record = true;
        process = launch.process;
        guessed_ |= candidates.front().process != candidates.back().process;
      }
      record.process = process;
    });
  }

  InMemoryTrace& trace_;
  SpillVector<GpuRecord>& records_;
  const MergedFile& file_;
  std::span<const uint32_t> callers_;
  bool guessed_ = false;
};

}  // namespace

std::vector<uint32_t> calling_processes(const InMemoryTrace& trace) {
  HashSet<uint32_t> callers;
  for (const HostSpan& span : trace.spans()) {
    if (span.kind == EventKind::call) callers.insert(process_of(trace, span));
  }
  return {callers.begin(), callers.end()};
}

void assign_records_to_ranks(InMemoryTrace& trace, const MergedFile& file, std::span<const uint32_t> callers) {
  if (!trace.records().empty()) RankAssignment(trace, file, callers).run();
}

void note_shared_pids(InMemoryTrace& trace) {
  Catalog& catalog = trace.catalog();
  HashMap<std::pair<uint32_t, NameId>, Nanos> step_ends;
  trace.each_event([&](const InMemoryTrace::OrderedEvent& event) {
    if (event.kind != EventKind::range_begin) return;
    const HostSpan& range = trace.spans()[event.index];
    if (!catalog.names[range.name].starts_with("ProfilerStep#")) return;
    const auto [end, added] = step_ends.try_emplace({process_of(trace, range), range.name}, range.end);
    if (added || end->second <= range.start) return;
    add_once(catalog.losses.notes,
             "The file seems to merge ranks that have the same pid, so their operators are mixed up. "
             "Give optally the ranks' own files.");
  });
}

}  // namespace optally::trace
