#include <algorithm>
#include <array>
#include <unordered_set>

#include "trace/capture/cursor.hpp"
#include "trace/capture/record_join.hpp"

namespace optally::capture {
namespace {

using trace::Nanos;

bool is_launch(std::string_view api) {
  constexpr std::array launches{
      "cudaLaunchKernel", "cudaLaunchCooperativeKernel", "cudaGraphLaunch", "__cudaLaunchKernel",
      "cuLaunchKernel",   "cuLaunchCooperativeKernel",   "cuGraphLaunch"};
  return std::ranges::any_of(launches, [&](std::string_view launch) { return api.starts_with(launch); });
}

Nanos bounded(Nanos time) { return std::clamp<Nanos>(time, 0, latest_time); }

/// The merge relies on this. A call that came late would be placed among ranges that opened after it.
bool in_order(const std::vector<StoredCall>& calls, const Extent& extent) {
  return !calls.empty() && extent.first_time <= calls.front().middle() &&
         std::ranges::is_sorted(calls, {}, &StoredCall::middle) &&
         std::ranges::all_of(calls, [](const StoredCall& call) { return call.start <= call.end; });
}

class CallCursor : public Cursor {
 public:
  explicit CallCursor(StreamReading& stream)
      : stream_(stream), join_(stream.all.index, *stream.facts.stream, stream.all.unknown) {
    for (const Block& block : stream.facts.stream->blocks) {
      if (block.type == BlockType::calls) waiting_.push_back({&block});
    }
    std::ranges::stable_sort(waiting_, std::greater(), &Waiting::first_time);
    uint64_t lowest = UINT64_MAX;
    for (Waiting& entry : waiting_)
      entry.lowest_left = lowest = std::min(lowest, entry.block->extent.first_correlation);

    for (const trace::NameId name : stream.facts.strings) {
      launches_.push_back(is_launch(stream.all.contents.catalog().names[name]));
    }
    TickClock::Line line;
    for (const WindowBlock& window : stream.facts.windows)
      edges_.push_back(stream.facts.clock.nanos(window.ticks, line));
  }

  Nanos run(Nanos until) override {
    for (;;) {
      const Nanos next_loaded = loaded_.empty() ? finished : loaded_.front().time;
      if (!waiting_.empty() && waiting_.back().first_time() <= next_loaded) {
        if (waiting_.back().first_time() > until) return waiting_.back().first_time();
        load_next();
      } else if (loaded_.empty()) {
        release_orphans();
        return finished;
      } else if (next_loaded > until) {
        return next_loaded;
      } else {
        send_next();
      }
    }
  }

 private:
  struct Waiting {
    const Block* block;
    /// The lowest correlation id in this block and those that load after it.
    uint64_t lowest_left = 0;

    Nanos first_time() const { return bounded(block->extent.first_time); }
  };

  struct Loaded {
    std::vector<StoredCall> calls;
    /// For each call, the lowest correlation id from there on.
    std::vector<uint64_t> lowest_left;
    size_t next = 0;
    Nanos time = 0;
  };

  void load_next() {
    const auto& [type, payload, extent] = *waiting_.back().block;
    waiting_.pop_back();
    stream_.all.bytes_read += payload.size;
    Loaded block{decode<CallsBlock>(stream_.all.index.read(payload, buffer_), stream_.all.unknown).calls};
    if (!in_order(block.calls, extent)) throw Malformed();
    note_last_runtime_calls(block.calls);
    block.time = bounded(block.calls.front().middle());
    block.lowest_left.resize(block.calls.size());
    uint64_t lowest = UINT64_MAX;
    for (size_t i = block.calls.size(); i-- > 0;)
      block.lowest_left[i] = lowest = std::min(lowest, block.calls[i].correlation);
    loaded_.push_back(std::move(block));
    std::ranges::push_heap(loaded_, std::greater(), &Loaded::time);
  }

  /// The tracer leaves out a driver call that a runtime call made. It cannot where the two straddle buffers that are
  /// delivered out of order, and the runtime call is then its thread's last in its block.
  void note_last_runtime_calls(const std::vector<StoredCall>& calls) {
    std::unordered_set<uint64_t> threads;
    for (size_t i = calls.size(); i-- > 0;) {
      const StoredCall& call = calls[i];
      if (i + 1 < calls.size() && calls[i + 1].tid == call.tid) continue;
      if (threads.insert(call.tid).second && call.api == trace::Api::runtime && call.correlation != 0) {
        last_runtime_calls_.insert(call.correlation);
      }
    }
  }

  void send_next() {
    // Often enough that an orphan comes within a few calls of where its own would have been.
    if (sent_++ % 16 == 0) release_orphans();
    if (loaded_.size() > 1) std::ranges::pop_heap(loaded_, std::greater(), &Loaded::time);
    Loaded& block = loaded_.back();
    send(block.calls[block.next], block.time);
    if (++block.next == block.calls.size()) return loaded_.pop_back();
    block.time = bounded(block.calls[block.next].middle());
    if (loaded_.size() > 1) std::ranges::push_heap(loaded_, std::greater(), &Loaded::time);
  }

  void send(const StoredCall& call, Nanos middle) {
    // Its records become orphans.
    if (call.api > trace::Api::driver) {
      ++stream_.all.unknown;
      return;
    }
    if (call.api == trace::Api::driver && last_runtime_calls_.contains(call.correlation)) return;
    Reading& all = stream_.all;
    const bool recording = stream_.ranges.recording();
    if (thread_ == nullptr || thread_->tid != call.tid) thread_ = &stream_.ranges.thread(call.tid);
    bool has_record = false;
    std::vector<Label> around;
    join_.claim(call.correlation, [&](const StoredRecord& stored) {
      if (!std::exchange(has_record, true) && stored.graph_node != 0) around = stream_.ranges.labels(*thread_);
      if (recording && resolve(stored, around)) all.out.record(record_);
    });
    if (!recording) return;
    if (!has_record && !call.failed && call.name < launches_.size() && launches_[call.name] != 0) {
      stream_.note_recordless_launch(call);
    }
    all.out.call(all.advance(middle), stream_.ranges.index_of(*thread_),
                 {.start = bounded(call.start),
                  .end = bounded(call.end),
                  .correlation = call.correlation,
                  .name = stream_.facts.string(call.name),
                  .api = call.api});
  }

  void release_orphans() {
    uint64_t lowest = waiting_.empty() ? UINT64_MAX : waiting_.back().lowest_left;
    for (const Loaded& block : loaded_) lowest = std::min(lowest, block.lowest_left[block.next]);
    if (lowest == 0) return;
    join_.release(lowest == UINT64_MAX ? lowest : lowest - 1, [&](const StoredRecord& stored) {
      if ((stored.start == 0 || in_window(stored.start)) && resolve(stored, {})) stream_.all.out.orphan(record_);
    });
  }

  bool in_window(Nanos time) const {
    const size_t passed = std::ranges::upper_bound(edges_, time) - edges_.begin();
    if (passed == 0) return false;
    const WindowBlock& window = stream_.facts.windows[passed - 1];
    return window.change == WindowBlock::Change::opened &&
           (!window.needs_trigger || stream_.ranges.was_recording(time));
  }

  /// Sets record_ to `stored` in the catalog's terms.
  bool resolve(const StoredRecord& stored, const std::vector<Label>& around_launch) {
    if (stored.kind > trace::GpuKind::memset || stored.copy > trace::CopyKind::p_to_p ||
        std::max(stored.source, stored.destination) > trace::MemoryKind::managed_static) {
      ++stream_.all.unknown;
      return false;
    }
    const auto device = stream_.facts.devices.find(stored.device);
    if (device == stream_.facts.devices.end()) {
      ++stream_.all.records_without_device;
      return false;
    }
    record_ = static_cast<const trace::GpuRecord&>(stored);
    record_.device = device->second;
    record_.process = stream_.facts.process;
    record_.name = stream_.facts.string(stored.name);
    record_.timed = stored.start > 0 && stored.start <= stored.end && stored.end <= latest_time;
    if (!record_.timed) record_.start = record_.end = 0;
    if (stored.graph_node != 0) {
      const std::optional<uint32_t> captured = stream_.nodes.replay(stored.graph_node, around_launch);
      record_.captured = captured.value_or(0);
      if (!captured) ++stream_.all.replays_of_unseen_graphs;
    }
    return true;
  }

  StreamReading& stream_;
  RecordJoin join_;
  /// The block that starts first is last.
  std::vector<Waiting> waiting_;
  /// A heap by the time of the next call.
  std::vector<Loaded> loaded_;
  /// Correlation ids: at most one for each thread and block.
  std::unordered_set<uint64_t> last_runtime_calls_;
  /// By string number.
  std::vector<uint8_t> launches_;
  /// The times of StreamFacts::windows.
  std::vector<Nanos> edges_;
  OpenRanges::Thread* thread_ = nullptr;
  trace::GpuRecord record_;
  uint64_t sent_ = 0;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<Cursor> call_cursor(StreamReading& stream) { return std::make_unique<CallCursor>(stream); }

}  // namespace optally::capture
