#include "trace/capture/reader.hpp"

#include <fmt/format.h>

#include <deque>

#include "trace/capture/cursor.hpp"

namespace optally::capture {
namespace {

using trace::Nanos;

class WindowCursor : public Cursor {
 public:
  explicit WindowCursor(StreamReading& stream) : stream_(stream) {}

  Nanos run(Nanos until) override {
    for (; next_ < stream_.facts.windows.size(); ++next_) {
      const WindowBlock& window = stream_.facts.windows[next_];
      const Nanos time = stream_.facts.clock.nanos(window.ticks, line_);
      if (time > until) return time;
      stream_.ranges.change_window(stream_.all.advance(time), window);
    }
    return finished;
  }

 private:
  StreamReading& stream_;
  size_t next_ = 0;
  TickClock::Line line_;
};

/// Runs all streams' cursors in time order.
class Merge {
 public:
  explicit Merge(Reading& reading) {
    for (const StreamFacts& facts : reading.contents.streams()) {
      Running& running = streams_.emplace_back(reading, facts);
      running.stream.nodes.add_earlier(facts.earlier_graphs, reading.contents.catalog().names);
      add(running, std::make_unique<WindowCursor>(running.stream));
      add(running, call_cursor(running.stream));
      for (const auto& [log, chunks] : facts.stream->logs) add(running, log_cursor(running.stream, chunks));
    }
  }

  // Every cursor is first due at time 0, which it answers with its true first time.
  void run() {
    while (!heap_.empty()) {
      Entry& first = *heap_.front().entry;
      Nanos until = latest_time;
      for (size_t child = 1; child <= 2 && child < heap_.size(); ++child) until = std::min(until, heap_[child].time);
      heap_.front().time = first.cursor->run(until);
      if (heap_.front().time == Cursor::finished) {
        first.cursor.reset();
        StreamReading& stream = first.running.stream;
        if (--first.running.cursors == 0) stream.ranges.abandon_all(stream.all.now);
        heap_.front() = heap_.back();
        heap_.pop_back();
      }
      sift_down();
    }
  }

 private:
  struct Running {
    Running(Reading& reading, const StreamFacts& facts) : stream{reading, facts} {}
    StreamReading stream;
    size_t cursors = 0;
  };
  struct Entry {
    Running& running;
    std::unique_ptr<Cursor> cursor;
  };
  struct Due {
    Nanos time;
    Entry* entry;
  };

  void add(Running& running, std::unique_ptr<Cursor> cursor) {
    ++running.cursors;
    heap_.push_back({0, &entries_.emplace_back(running, std::move(cursor))});
  }

  /// The standard heap has no way to replace its top in one pass, and this happens for nearly every event.
  void sift_down() {
    for (size_t at = 0, child = 1; child < heap_.size(); at = child, child = 2 * at + 1) {
      if (child + 1 < heap_.size() && heap_[child + 1].time < heap_[child].time) ++child;
      if (heap_[at].time <= heap_[child].time) return;
      std::swap(heap_[at], heap_[child]);
    }
  }

  std::deque<Running> streams_;
  std::deque<Entry> entries_;
  std::vector<Due> heap_;
};

class CaptureSource : public trace::Source {
 public:
  explicit CaptureSource(const std::filesystem::path& path) : index_(path), contents_(index_) {
    for (const StreamFacts& facts : contents_.streams()) {
      for (const Block& block : facts.stream->blocks) bytes_ += block.type == BlockType::calls ? block.payload.size : 0;
      for (const auto& [log, chunks] : facts.stream->logs) {
        for (const auto& [sequence, chunk] : chunks) bytes_ += chunk.payload.size;
      }
    }
  }

  const trace::Catalog& catalog() const override { return contents_.catalog(); }

  void read(const trace::Sink& sink) override {
    bytes_read_ = 0;
    trace::Batcher out(sink);
    Reading reading{index_, contents_, out, bytes_read_};
    Merge(reading).run();
    out.flush();
    if (!std::exchange(was_read_, true)) add_losses(reading);
  }

  double progress() const override { return static_cast<double>(bytes_read_) / static_cast<double>(bytes_); }

 private:
  void add_losses(const Reading& reading) {
    contents_.catalog().losses.launches_without_record = reading.launches_without_record;
    contents_.add({.dropped_records = reading.records_without_device});
    if (reading.chunks_missing) contents_.add(damage());
    if (const uint64_t unknown = contents_.unknown() + reading.unknown; unknown != 0) {
      contents_.add({.note = fmt::format("A later optally wrote this capture. Blocks, fields and events that this one "
                                         "does not know, and skipped: {}.",
                                         unknown)});
    }
    if (reading.replays_of_unseen_graphs != 0) {
      contents_.add({.note = fmt::format("{} GPU records come from CUDA graphs built before tracing began, and belong "
                                         "only to the ranges open at their launch.",
                                         reading.replays_of_unseen_graphs)});
    }
  }

  Index index_;
  Contents contents_;
  uint64_t bytes_ = 1;
  uint64_t bytes_read_ = 0;
  bool was_read_ = false;
};

}  // namespace
}  // namespace optally::capture

namespace optally::trace {

bool is_capture(std::string_view head) {
  return !head.empty() && capture::bytes_of(capture::signature).starts_with(head.substr(0, capture::signature.size()));
}

std::unique_ptr<Source> open_capture(const std::filesystem::path& path) {
  return std::make_unique<capture::CaptureSource>(path);
}

}  // namespace optally::trace
