#include "report/walker/walker.hpp"

#include <algorithm>

#include "report/walker/iteration_tracker.hpp"
#include "report/walker/silent_operators.hpp"
#include "trace/graph_replay.hpp"

namespace optally::report {
namespace {

using trace::Call;
using trace::Event;
using trace::GpuRecord;
using trace::ReplayStep;

class RangeWalker {
 public:
  RangeWalker(const trace::Catalog& catalog, const WalkOptions& options, RowIndex& rows, Collector& collector,
              const Repeats& repeats)
      : catalog_(catalog),
        collector_(collector),
        names_(catalog, options.scope, rows),
        autograd_(catalog),
        ranges_(rows, autograd_),
        code_(catalog, rows, autograd_),
        scope_(catalog, options.scope),
        queues_(catalog.devices.size()),
        state_{catalog, options, rows, ranges_, code_, scope_, queues_},
        iterations_(state_, collector, repeats) {
    collector.start(state_);
    finds_overlap_ = collector.needs_overlap();
  }

  /// The time that phases leave out is that in which no process is in a reported one, which needs them all in step.
  bool allows_groups() const { return state_.options.allows_groups && !scope_.leaves_out_phases(); }

  void consume(const trace::Batch& batch) {
    open_operators_.resize(catalog_.threads.size());
    ranges_.set_thread_count(catalog_.threads.size());
    code_.set_thread_count(catalog_.threads.size());
    autograd_.update_threads();
    for (const Event& event : batch.events) {
      trace::visit_event(batch, event, *this);
      ++state_.event;
    }
  }

  TraceInfo finish() {
    TraceInfo info{.traces = 1, .properties = catalog_.properties, .losses = catalog_.losses};
    state_.now = latest_;
    for (state_.process = 0; state_.process < catalog_.processes.size(); ++state_.process) iterations_.finish_process();
    info.cut_iterations = std::move(iterations_.cut);
    scope_.finish(info);
    collector_.finish(state_, info);
    return info;
  }

  void on_range_begin(const Event& event) {
    const bool framework = (event.flags & trace::flag::framework) != 0;
    const RangeInfo& info = names_.range(event.name, event.domain, framework);
    if (info.is_code()) {
      move_to_thread(event);
      by_event_index_[event.index] = {.is_code = true};
      return begin_code(key_of_event(event.index), info);
    }
    const bool was_in_scope = move_to(event);
    if (info.marks_selection) {
      by_event_index_[event.index] = {};
      if (scope_.begin_selection(state_.process, state_.now)) queues_.forget_idle_time_before(state_.now);
      return;
    }
    autograd_.on_range_begin(state_.thread, info);
    OpenRange& range = open(info, RangeOrigin::recorded, state_.now);
    range.recorded_name = event.name;
    range.recorded_domain = event.domain;
    range.inputs = event.inputs != 0 ? event.inputs : event.name;
    by_event_index_[event.index] = {&range};

    if (range.info.marks_phase || range.info.marks_iteration) {
      scope_.begin(state_.process, range, state_.rows.name(range.info.id));
      if (!was_in_scope && in_scope()) queues_.forget_idle_time_before(state_.now);
      if (range.is_iteration) iterations_.begin_marked(range.info.name);
    }
    announce(range, event.autograd);
  }

  void on_range_end(const Event& event) {
    const BegunRange begun = by_event_index_[event.index];
    if (begun.is_code) return code_.end(event.thread, key_of_event(event.index));
    move_to(event);
    if (begun.range == nullptr) return scope_.end_selection(state_.process, state_.now);
    OpenRange& range = *begun.range;
    close(range, event.flags);
    autograd_.on_range_end(state_.thread);
    if (range.is_iteration) iterations_.end_marked((event.flags & (trace::flag::unclosed | trace::flag::clipped)) == 0);
    if (has_graph_) silent_operators_.on_range_end(state_.thread, range);
    if (range.is_phase || range.is_iteration) scope_.end(state_.process, range);
  }

  void on_mark(const Event& event) {
    if (move_to(event)) collector_.on_mark(state_, event);
  }

  void on_allocation(const Event& event, const trace::Allocation& allocation) {
    move_to_thread(event);
    if (in_scope()) collector_.on_allocation(state_, {allocation, open_operator()});
  }

  void on_call(const Event& event, const Call& call, std::span<const GpuRecord> records) {
    const bool reported = move_to(event);
    autograd_.on_call(state_.thread, records);
    if (has_graph_) silent_operators_.on_call(state_.thread, state_.now);
    if (!reported) {
      for (const GpuRecord& record : records) pass_over(record);
      return;
    }

    scope_.cover(call.start, call.end);
    if (!records.empty() && iterations_.infers_from_launches()) advance_iterations(records);
    const GpuRecord* first = nullptr;
    for (const GpuRecord& record : records) {
      if (record.timed && (first == nullptr || record.start < first->start)) first = &record;
    }
    const AttributedCall attributed{.call = call,
                                    .records = records,
                                    .api = call.is_recorded() ? names_.api(call.name) : ApiId(),
                                    .duration = length(call.start, call.end),
                                    .op = open_operator(),
                                    .first_record = first,
                                    .idle_gap = first != nullptr ? queues_.gap_before(call, *first) : Extent()};
    if (call.is_recorded()) {
      collector_.on_call(state_, attributed);
    } else {
      collector_.on_unrecorded_launch(state_, attributed);
    }

    if (records.empty()) {
      if (call.is_recorded() && names_.is_launch(call.name)) ranges_.add_work(state_.thread, {.has_lost_launch = true});
    } else if (trace::GraphReplay::has_captured_ranges(records)) {
      replay(call, records);
    } else {
      for (const GpuRecord& record : records) attribute(call, record);
    }
  }

  void on_orphan(const Event&, const GpuRecord& record) {
    state_.process = record.process;
    if (!in_scope()) return pass_over(record);
    queues_.enqueue(record);
    const Nanos duration = length(record.start, record.end);
    if (record.timed) scope_.cover(record.start, record.start + duration);
    collector_.on_record(state_, {.record = record, .activity = names_.activity(record), .duration = duration});
  }

 private:
  struct BegunRange {
    /// Null for a module, a line or a selection.
    OpenRange* range = nullptr;
    bool is_code = false;
  };

  static CodePlaces::Key key_of_range(const OpenRange& range) { return range.slot; }
  static CodePlaces::Key key_of_event(uint32_t index) { return CodePlaces::Key{1} << 32 | index; }
  CodePlaces::Key key_of_replayed() const { return CodePlaces::Key{2} << 32 | replayed_.size(); }

  bool in_scope() const { return scope_.in_scope(state_.process); }

  /// For events that do not count towards the wall time, since Python's frames reach beyond the profiled part.
  void move_to_thread(const Event& event) {
    state_.now = event.time;
    latest_ = std::max(latest_, event.time);
    state_.thread = event.thread;
    state_.process = catalog_.threads[event.thread].process;
  }

  /// Returns whether the event is reported.
  bool move_to(const Event& event) {
    move_to_thread(event);
    if (!in_scope()) return false;
    scope_.cover_host_time(event.time);
    return true;
  }

  /// The one that is open on the thread, or on the thread that it works for. It may be null.
  const OpenRange* open_operator() const {
    if (const OpenRange* own = open_operators_[state_.thread]) return own;
    const std::optional<uint32_t> caller = autograd_.caller_of(state_.thread);
    return caller ? open_operators_[*caller] : nullptr;
  }

  void advance_iterations(std::span<const GpuRecord> records) {
    Extent extent;
    for (const GpuRecord& record : records) {
      if (record.timed) extent.cover(record.start, record.end);
    }
    if (extent.empty()) extent.cover(state_.now, state_.now);
    const OpenRange* op = open_operator();
    iterations_.advance(state_.rows.name_id(names_.activity(records.front())),
                        op != nullptr ? op->info.name : TextId::empty, blocks_of(records.front()), extent);
  }

  void begin_code(CodePlaces::Key key, const RangeInfo& info) {
    code_.begin_code(state_.thread, key, info);
    if (!in_scope()) return;
    const CodeCall call{info.is_module, code_.place(state_.thread)};
    if (has_graph_) {
      entered_modules_.push_back(call);
    } else {
      collector_.on_code_call(state_, call);
    }
  }

  /// A graph enters a module again for its gradients and its update, and only the first node inside shows which it is.
  void count_entered_modules(const OpenRange& op) {
    if (op.place.pass == CodePass::forward) {
      for (const CodeCall& call : entered_modules_) collector_.on_code_call(state_, call);
    }
    entered_modules_.clear();
  }

  OpenRange& open(const RangeInfo& info, RangeOrigin origin, Nanos reached) {
    OpenRange& range = ranges_.begin(state_.thread, info, state_.now);
    range.origin = origin;
    range.reached = reached;
    range.is_phase = range.is_iteration = false;
    return range;
  }

  /// Decides whether a range that has just been opened is an operator, and tells the collector of it.
  void announce(OpenRange& range, trace::AutogradLink link = {}) {
    range.has_frame = code_.begin_range(state_.thread, key_of_range(range), range.info, range.path, link);
    range.in_scope = in_scope();
    range.op.reset();
    if (range.in_scope && range.info.operator_type != TextId::empty && open_operator() == nullptr) {
      range.op = names_.op(range.info);
      range.place = code_.place(state_.thread);
      open_operators_[state_.thread] = &range;
      if (has_graph_) count_entered_modules(range);
      if (iterations_.infers_from_operators() && !receives_batch(state_.rows, range.path))
        iterations_.advance(TextId::empty, range.info.name, 0, {state_.now, state_.now});
    }
    collector_.on_range_begin(state_, range);
  }

  void close(OpenRange& range, uint8_t flags = 0) {
    const EndedRange ended{.range = range,
                           .host_time = length(range.start, state_.now),
                           .work = ranges_.end(state_.thread, range),
                           .unclosed = (flags & trace::flag::unclosed) != 0,
                           .clipped = (flags & trace::flag::clipped) != 0,
                           .op = open_operator()};
    collector_.on_range_end(state_, ended);
    if (range.has_frame) code_.end(state_.thread, key_of_range(range));
    if (!range.op) return;
    iterations_.add_operator(ended.sums());
    open_operators_[state_.thread] = nullptr;
  }

  void attribute(const Call& call, const GpuRecord& record) {
    const Nanos duration = length(record.start, record.end);
    queues_.enqueue(record);
    if (record.timed) {
      scope_.cover(record.start, record.start + duration);
      add_work(state_.thread, record, duration);
      if (const std::optional<uint32_t> caller = autograd_.caller_of(state_.thread))
        add_work(*caller, record, duration);
    }
    iterations_.add_launched(duration);
    collector_.on_record(state_, {.record = record,
                                  .activity = names_.activity(record),
                                  .duration = duration,
                                  .call = &call,
                                  .owner = ranges_.owner(state_.thread),
                                  .op = open_operator()});
  }

  void add_work(uint32_t thread, const GpuRecord& record, Nanos duration) {
    ranges_.add_work(thread, {.total = duration, .extent = {record.start, record.start + duration}});
    if (finds_overlap_) ranges_.find_overlap(thread, record, duration, state_.now);
  }

  void pass_over(const GpuRecord& record) {
    queues_.enqueue(record);
    collector_.on_unreported_record(state_, record);
  }

  /// Attributes a graph launch's records inside the ranges that were open when the graph was captured.
  void replay(const Call& call, std::span<const GpuRecord> records) {
    for (; has_graph_ && captured_seen_ < catalog_.captured.size(); ++captured_seen_) {
      const trace::CapturedRange& captured = catalog_.captured[captured_seen_];
      silent_operators_.exclude(names_.range(captured.name, captured.domain, captured.framework).id);
    }

    const std::span<const ReplayStep> steps = replay_.steps(records, catalog_);
    Nanos gpu_time = state_.now;
    auto next_record = steps.begin();
    for (auto step = steps.begin(); step != steps.end(); ++step) {
      switch (step->kind) {
        case ReplayStep::Kind::record:
          attribute(call, records[step->index]);
          gpu_time = std::max(gpu_time, records[step->index].end);
          break;
        case ReplayStep::Kind::range_begin: {
          next_record =
              std::ranges::find(std::max(step, next_record), steps.end(), ReplayStep::Kind::record, &ReplayStep::kind);
          const GpuRecord& first = records[next_record->index];
          begin_replayed(catalog_.captured[step->index], first.timed ? first.start : gpu_time);
          break;
        }
        case ReplayStep::Kind::range_end:
          end_replayed(gpu_time);
          break;
      }
    }
  }

  void begin_replayed(const trace::CapturedRange& captured, Nanos reached) {
    const RangeInfo& info = names_.range(captured.name, captured.domain, captured.framework);
    if (info.is_code()) {
      begin_code(key_of_replayed(), info);
      replayed_.push_back(nullptr);
      return;
    }
    OpenRange& range = open(info, RangeOrigin::replayed, reached);
    range.recorded_name = captured.name;
    range.inputs = captured.inputs != 0 ? captured.inputs : captured.name;
    range.recorded_domain = captured.domain;
    replayed_.push_back(&range);
    announce(range);
  }

  void end_replayed(Nanos reached) {
    OpenRange* const replayed = replayed_.back();
    replayed_.pop_back();
    if (replayed == nullptr) return code_.end(state_.thread, key_of_replayed());
    const RangeId ended = replayed->info.id;
    close(*replayed);
    for (auto silent = silent_operators_.after(ended); silent; silent = silent_operators_.after(silent->id)) {
      OpenRange& range = open(*silent, RangeOrigin::inferred, reached);
      range.recorded_name = range.recorded_domain = range.inputs = 0;
      announce(range);
      close(range);
    }
  }

  const trace::Catalog& catalog_;
  Collector& collector_;
  NameResolver names_;
  AutogradThreads autograd_;
  OpenRanges ranges_;
  CodePlaces code_;
  ScopeTracker scope_;
  GpuQueues queues_;
  WalkState state_;
  IterationTracker iterations_;
  bool finds_overlap_ = false;
  Nanos latest_ = INT64_MIN;

  /// By Event::index.
  IdVector<uint32_t, BegunRange> by_event_index_;
  /// By thread; null where none is open.
  std::vector<const OpenRange*> open_operators_;

  trace::GraphReplay replay_;
  /// Null for a module or a line.
  std::vector<OpenRange*> replayed_;
  /// Silent operators are known only in a program that describes its graph.
  bool has_graph_ = !catalog_.assignments.empty();
  SilentOperators silent_operators_;
  std::vector<CodeCall> entered_modules_;
  size_t captured_seen_ = 1;
};

}  // namespace

TraceInfo walk(trace::Source& source, const WalkOptions& options, RowIndex& rows, Collector& collector) {
  const Repeats repeats = options.infers_iterations ? find_repeats(source, options.scope) : Repeats();
  RangeWalker walker(source.catalog(), options, rows, collector, repeats);
  const trace::Sink sink = [&](const trace::Batch& batch) {
    walker.consume(batch);
    if (options.on_progress) options.on_progress();
  };
  if (walker.allows_groups()) {
    source.read_in_groups(sink);
  } else {
    source.read(sink);
  }
  return walker.finish();
}

}  // namespace optally::report
