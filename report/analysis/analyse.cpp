#include "report/analysis/analyse.hpp"

#include "report/analysis/listener.hpp"
#include "report/analysis/open_ranges.hpp"
#include "report/analysis/passes.hpp"
#include "report/analysis/replay.hpp"
#include "report/analysis/silent_operators.hpp"
#include "report/analysis/timeline.hpp"
#include "report/efficiency/workloads.hpp"
#include "report/findings/stalls.hpp"
#include "report/page/lane_filler.hpp"

namespace optally::report {
namespace {

using trace::Call;
using trace::Event;
using trace::GpuRecord;

class Analysis {
 public:
  Analysis(const trace::Catalog& catalog, const Request& request, Profile& profile)
      : catalog_(catalog),
        request_(request),
        profile_(profile),
        dictionary_(catalog, request.scope, profile),
        timeline_(catalog, request, profile),
        ranges_(profile),
        passes_(catalog, profile),
        lanes_(catalog, profile),
        workloads_(catalog, profile),
        stalls_(catalog, ranges_, profile) {}

  void consume(const trace::Batch& batch) {
    operator_range_.resize(catalog_.threads.size(), none);
    passes_.meet_threads();
    stalls_.meet_threads();
    for (const Event& event : batch.events) {
      if (event.kind == trace::EventKind::orphan) {
        add_orphan(batch.records[event.index]);
        continue;
      }
      now_ = event.time;
      thread_ = event.thread;
      process_ = catalog_.threads[thread_].process;
      if (timeline_.in_scope(process_)) timeline_.cover(now_, now_);
      if (event.kind == trace::EventKind::range_begin) {
        begin(event);
      } else if (event.kind == trace::EventKind::range_end) {
        end(event);
      } else if (event.kind == trace::EventKind::call) {
        add_call(batch.calls[event.index], batch.records_of(batch.calls[event.index]));
      } else if (wants(detail::lanes) && timeline_.in_scope(process_)) {
        lanes_.add_mark(event);
      }
    }
  }

  void finish() {
    timeline_.finish();
    profile_.lanes.count_from(profile_.origin);
    stalls_.finish();
  }

 private:
  /// The trace's ranges have even ids and replayed ones odd ids.
  static uint32_t id_of(const Event& event) { return 2 * event.index; }
  static bool is_replayed(uint32_t id) { return id % 2 == 1; }

  bool wants(unsigned detail) const { return (request_.details & detail) != 0; }

  void begin(const Event& event) {
    const Meaning meaning = dictionary_.range(event.name, event.domain, (event.flags & trace::flag::framework) != 0);
    const bool leaves_other_phase = meaning.phase && !timeline_.in_scope(process_);
    if (meaning.phase || meaning.iteration) timeline_.begin(process_, meaning, event);
    if (leaves_other_phase && timeline_.in_scope(process_)) stalls_.enter_scope(now_);
    if (wants(detail::lanes) && timeline_.in_scope(process_)) lanes_.begin_range(event, meaning.label);
    if (meaning.iteration) stalls_.cross_iteration(process_);
    open(id_of(event), meaning, event.inputs != 0 ? event.inputs : event.name, now_);
  }

  void end(const Event& event) {
    const OpenRange& range = ranges_[id_of(event)];
    if (range.in_scope && (event.flags & trace::flag::unclosed) != 0) ++profile_.unclosed_ranges;
    if (wants(detail::lanes) && range.in_scope) lanes_.end_range(event);
    close(id_of(event));
    if (has_graph_) silent_.end(thread_, range.meaning, range.start, dictionary_.is_assigned(range.meaning.label));
    if (range.meaning.phase || range.meaning.iteration) timeline_.end(process_, event);
    if (range.meaning.iteration) {
      stalls_.cross_iteration(process_);
    } else if (!range.meaning.frame) {
      stalls_.suspect(thread_, name_of(range), range.start, now_);
    }
  }

  trace::NameId name_of(const OpenRange& range) const { return profile_.labels.key(range.meaning.label).second; }

  /// `inputs` is the text that has an operator's arguments, if any has. `started` is as in Timeline::begin_operator().
  void open(uint32_t id, const Meaning& meaning, trace::NameId inputs, Nanos started) {
    if (meaning.pass != no_pass) passes_.begin(thread_, meaning.pass);
    OpenRange& range = ranges_.begin(thread_, id, meaning, now_);
    range.in_scope = timeline_.in_scope(process_);
    if (range.in_scope && request_.listener != nullptr) {
      range.repeats = open_names_.at({thread_, meaning.label})++ > 0;
      request_.listener->begin_range(process_, range);
    }
    if (!range.in_scope || meaning.type == 0) return;
    if (operator_range_[thread_] == none) {
      operator_range_[thread_] = id;
      range.op = dictionary_.op(meaning);
      timeline_.begin_operator(process_, range.op, now_, started);
    }
    workloads_.begin(thread_, id, range.op, meaning.label, inputs);
  }

  void close(uint32_t id) {
    const Work work = ranges_.end(thread_, id);
    const OpenRange& range = ranges_[id];
    if (range.in_scope || work.total != 0) count_call(id, range, work);
    if (range.meaning.pass != no_pass) passes_.end(thread_, range.meaning.pass);
  }

  void count_call(uint32_t id, const OpenRange& range, const Work& work) {
    const Nanos host = length(range.start, now_);
    if (range.in_scope && request_.listener != nullptr) {
      --open_names_.at({thread_, range.meaning.label});
      request_.listener->end_range(process_, range, {host, work.total, 1});
    }
    const auto add_to = [&](Times& times) {
      is_replayed(id) ? times.host.add_untimed() : times.host.add(host);
      times.gpu.add(work.total);
    };
    Node& node = profile_.nodes[range.node];
    add_to(node.times);
    node.busy += work.total - work.overlap;
    node.span += work.extent.length();
    if (range.meaning.type != 0) workloads_.end(thread_, id, host, work.total);
    if (range.op == none) return;
    add_to(profile_.operators[range.op].times);
    passes_.add(thread_, true, {.host = host, .calls = 1});
    timeline_.end_operator(process_, range.op, now_, host, work.total);
    operator_range_[thread_] = none;
  }

  void add_call(const Call& call, std::span<const GpuRecord> records) {
    if (has_graph_) silent_.call(thread_, now_);
    if (!timeline_.in_scope(process_)) {
      for (const GpuRecord& record : records) {
        timeline_.add(process_, record, length(record.start, record.end), now_);
        stalls_.pass_over(record);
      }
      return;
    }
    const uint32_t row = dictionary_.api(call.name);
    const Nanos duration = length(call.start, call.end);
    timeline_.cover(call.start, call.end);
    profile_.api[row].add(duration);
    if (wants(detail::lanes)) lanes_.add_call(thread_, call, row);
    if (wants(detail::contents)) {
      ranges_.each_charged_node(thread_, [&](uint32_t node) { profile_.node_api.at({node, row}).add(duration); });
    }
    if (request_.observe) observe(&call, nullptr, profile_.api_name(row));
    find_stalls(call, row, records);
    if (std::ranges::any_of(records, &GpuRecord::captured)) {
      replay(call, records);
    } else {
      for (const GpuRecord& record : records) attribute(call, record);
    }
  }

  void find_stalls(const Call& call, uint32_t row, std::span<const GpuRecord> records) {
    const uint32_t op = operator_range_[thread_];
    const OpenRange* site = op != none ? &ranges_[op] : ranges_.open_since(thread_, now_);
    const Extent gap = stalls_.call(thread_, row, call, records, site != nullptr ? name_of(*site) : 0);
    if (op != none) workloads_.wait(thread_, length(std::max(gap.first, site->start), gap.last));
  }

  Meaning meaning_of(const trace::CapturedRange& range) { return dictionary_.range(range.name, range.domain, false); }

  void replay(const Call& call, std::span<const GpuRecord> records) {
    using Kind = Replay::Step::Kind;
    for (; has_graph_ && captured_seen_ < catalog_.captured.size(); ++captured_seen_) {
      silent_.exclude(meaning_of(catalog_.captured[captured_seen_]).label);
    }
    const std::span<const Replay::Step> steps = replay_.steps(records, catalog_.captured);
    uint32_t depth = 0;
    Nanos reached = now_;
    auto next_record = steps.begin();
    for (auto step = steps.begin(); step != steps.end(); ++step) {
      if (step->kind == Kind::record) {
        attribute(call, records[step->index]);
        reached = std::max(reached, records[step->index].end);
        continue;
      }
      const trace::CapturedRange& range = catalog_.captured[step->index];
      const Meaning meaning = meaning_of(range);
      // The phase in which a graph was captured is not repeated by its replays.
      if (meaning.frame) continue;
      if (step->kind == Kind::begin) {
        next_record = std::ranges::find(std::max(step, next_record), steps.end(), Kind::record, &Replay::Step::kind);
        const GpuRecord& first = records[next_record->index];
        open(2 * depth++ + 1, meaning, range.name, first.timed ? first.start : reached);
        continue;
      }
      close(2 * --depth + 1);
      for (auto silent = silent_.after(meaning.label); silent; silent = silent_.after(silent->label)) {
        open(2 * depth + 1, *silent, 0, reached);
        close(2 * depth + 1);
      }
    }
  }

  void attribute(const Call& call, const GpuRecord& record) {
    const Nanos duration = length(record.start, record.end);
    timeline_.add(process_, record, duration, now_);
    passes_.add(thread_, operator_range_[thread_] != none, {.gpu = duration});
    const uint32_t row = count(record);
    if (request_.listener != nullptr) request_.listener->add_record(process_, row, record, now_);
    const OpenRange* owner = ranges_.owner(thread_);
    (owner != nullptr ? profile_.nodes[owner->node].self : profile_.unattributed) += duration;
    ranges_.each_charged_node(thread_, [&](uint32_t node) {
      profile_.nodes[node].charged += duration;
      if (wants(detail::contents)) add_record(profile_.node_gpu.at({node, row}), record);
    });
    if (const uint32_t id = operator_range_[thread_]; id != none) {
      profile_.operator_gpu.at({ranges_[id].op, row}) += duration;
      workloads_.launch(thread_, row);
    } else if (owner != nullptr && wants(detail::other)) {
      add_record(profile_.other_gpu.at({owner->meaning.label, row}), record);
    }
    if (request_.observe) observe(&call, &record, profile_.gpu_name(row));
    if (wants(detail::lanes)) lanes_.add_record(record, row, owner_label(owner));
    if (!record.timed) return;
    ranges_.add(thread_, record.start, duration);
    if (wants(detail::busy)) ranges_.find_overlap(thread_, record, duration, now_);
    if (wants(detail::launches) && (record.kind == trace::GpuKind::kernel || record.kind == trace::GpuKind::graph)) {
      Launches& launches = profile_.launches.at({row});
      launches.api.add(length(call.start, call.end));
      launches.queue.add(length(call.end, record.start));
      launches.kernel.add(duration);
    }
  }

  /// The label of the thread's operator, or else of `owner`, or `none`.
  uint32_t owner_label(const OpenRange* owner) {
    if (const uint32_t id = operator_range_[thread_]; id != none) return ranges_[id].meaning.label;
    return owner != nullptr ? owner->meaning.label : none;
  }

  void add_orphan(const GpuRecord& record) {
    const Nanos duration = length(record.start, record.end);
    timeline_.add(record.process, record, duration, std::max(now_, record.start));
    stalls_.pass_over(record);
    if (!timeline_.in_scope(record.process)) return;
    const uint32_t row = count(record);
    if (request_.listener != nullptr) request_.listener->add_record(record.process, row, record, now_);
    profile_.unattributed += duration;
    profile_.without_call.add(duration);
    if (wants(detail::lanes)) lanes_.add_record(record, row, none);
    if (request_.observe) observe(nullptr, &record, profile_.gpu_name(row));
  }

  /// Adds to the totals that do not depend on who launched the record. Returns its row in Profile::gpu.
  uint32_t count(const GpuRecord& record) {
    const uint32_t row = dictionary_.gpu(record);
    add_record(profile_.gpu[row], record);
    if (record.kind == trace::GpuKind::memcpy || record.kind == trace::GpuKind::memset) {
      const auto memory = static_cast<uint32_t>(record.source) << 8 | static_cast<uint32_t>(record.destination);
      Copies& copies = profile_.copies.at({row, memory});
      copies.source = record.source;
      copies.destination = record.destination;
      add_record(copies.time, record);
      copies.bytes += record.bytes;
      if (record.timed) copies.timed_bytes += record.bytes;
    }
    return row;
  }

  void observe(const Call* call, const GpuRecord* record, std::string_view name) {
    Sighting sighting{.call = call,
                      .record = record,
                      .pid = catalog_.processes[call != nullptr ? process_ : record->process].pid,
                      .device = record != nullptr ? catalog_.devices[record->device].ordinal : 0,
                      .name = name,
                      .catalog = &catalog_};
    if (call != nullptr) {
      sighting.thread = &catalog_.threads[thread_];
      if (const OpenRange* owner = ranges_.owner(thread_)) sighting.range = profile_.range_name(owner->meaning.label);
      if (const uint32_t id = operator_range_[thread_]; id != none)
        sighting.op = profile_.operator_name(ranges_[id].op);
    }
    request_.observe(sighting);
  }

  const trace::Catalog& catalog_;
  const Request& request_;
  Profile& profile_;
  Dictionary dictionary_;
  Timeline timeline_;
  OpenRanges ranges_;
  Passes passes_;
  page::LaneFiller lanes_;
  Workloads workloads_;
  Stalls stalls_;
  Replay replay_;
  /// Kept only for a program that describes its graph.
  SilentOperators silent_;
  bool has_graph_ = !catalog_.assignments.empty();
  size_t captured_seen_ = 1;
  /// For each thread, the id of its open operator, or `none`.
  std::vector<uint32_t> operator_range_;
  /// By thread and label, how many such ranges are open. Kept only for a listener.
  Keyed<uint32_t> open_names_;
  /// Of the event in hand.
  Nanos now_ = INT64_MIN;
  uint32_t thread_ = 0;
  uint32_t process_ = 0;
};

}  // namespace

Profile analyse(trace::Source& source, const Request& request) {
  Profile profile;
  Analysis analysis(source.catalog(), request, profile);
  if (request.listener != nullptr) request.listener->start(source.catalog(), profile);
  source.read([&](const trace::Batch& batch) {
    analysis.consume(batch);
    if (request.tick) request.tick();
  });
  profile.traces = 1;
  profile.properties = source.catalog().properties;
  profile.losses = source.catalog().losses;
  analysis.finish();
  return profile;
}

}  // namespace optally::report
