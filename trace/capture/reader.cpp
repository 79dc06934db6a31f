#include "trace/capture/reader.hpp"

#include <fmt/format.h>

#include <deque>

#include "trace/capture/cursor.hpp"
#include "trace/capture/process_groups.hpp"

namespace optally::capture {
namespace {

using trace::Nanos;

class WindowCursor : public Cursor {
 public:
  explicit WindowCursor(ImageReadState& image) : image_(image) {}

  Nanos run(Nanos until) override {
    for (; next_ < image_.metadata.windows.size(); ++next_) {
      const WindowBlock& window = image_.metadata.windows[next_];
      const Nanos time = image_.metadata.clock.nanos(window.ticks, line_);
      if (time > until) return time;
      image_.ranges.change_window(image_.shared.advance(time), window);
    }
    return finished;
  }

 private:
  ImageReadState& image_;
  size_t next_ = 0;
  TickClock::Line line_;
};

/// `nodes` must be empty, so that it numbers the ranges as the block does.
void add_earlier_graphs(const GraphNodesBlock& block, trace::GraphNodes& nodes, trace::Names& names) {
  uint32_t last_range = 0;
  for (const GraphNodesBlock::Range& range : block.ranges) {
    if (range.parent > last_range) throw Malformed();
    RangeName name(names, range.domain, range.name);
    if (range.arguments) name.set_operator(names, *range.arguments);
    last_range = nodes.add_range(range.parent, name.label);
  }
  for (const GraphNodesBlock::Node& node : block.nodes) {
    if (node.range > last_range) throw Malformed();
    if (node.original != 0) {
      nodes.clone(node.id, node.original);
    } else {
      nodes.create_in(node.id, node.range);
    }
  }
}

/// Runs some images' cursors in time order.
class CursorMerge {
 public:
  CursorMerge(ReadState& state, const ImageGroup& group) {
    for (const ImageMetadata* metadata : group) {
      RunningImage& running = images_.emplace_back(state, *metadata);
      add_earlier_graphs(metadata->earlier_graphs, running.image.nodes, state.contents.catalog().names);
      add(running, std::make_unique<WindowCursor>(running.image));
      add(running, call_cursor(running.image));
      for (const auto& [log, chunks] : metadata->image->logs) add(running, log_cursor(running.image, chunks));
    }
  }

  // Every cursor starts in the heap at time 0, and its first run() returns the time of its first event.
  void run() {
    while (!heap_.empty()) {
      Entry& first = *heap_.front().entry;
      Nanos until = latest_time;
      for (size_t child = 1; child <= 2 && child < heap_.size(); ++child) until = std::min(until, heap_[child].time);
      heap_.front().time = first.cursor->run(until);
      if (heap_.front().time == Cursor::finished) {
        first.cursor.reset();
        ImageReadState& image = first.running.image;
        if (--first.running.cursors == 0) image.ranges.end_all_unclosed(image.shared.now);
        heap_.front() = heap_.back();
        heap_.pop_back();
      }
      sift_down();
    }
  }

 private:
  struct RunningImage {
    RunningImage(ReadState& state, const ImageMetadata& metadata) : image{state, metadata} {}
    ImageReadState image;
    size_t cursors = 0;
  };
  struct Entry {
    RunningImage& running;
    std::unique_ptr<Cursor> cursor;
  };
  struct HeapItem {
    Nanos time;
    Entry* entry;
  };

  void add(RunningImage& running, std::unique_ptr<Cursor> cursor) {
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

  std::deque<RunningImage> images_;
  std::deque<Entry> entries_;
  std::vector<HeapItem> heap_;
};

class CaptureSource : public trace::Source {
 public:
  CaptureSource(const std::filesystem::path& path, std::vector<std::string> sources) : index_(path), contents_(index_) {
    contents_.catalog().sources = std::move(sources);
    for (const ImageMetadata& metadata : contents_.images()) {
      for (const Block& block : metadata.image->blocks)
        bytes_ += block.type == BlockType::calls ? block.payload.size : 0;
      for (const auto& [log, chunks] : metadata.image->logs) {
        for (const auto& [sequence, chunk] : chunks) bytes_ += chunk.payload.size;
      }
    }
  }

  const trace::Catalog& catalog() const override { return contents_.catalog(); }

  void read(const trace::Sink& sink) override {
    ImageGroup all;
    for (const ImageMetadata& metadata : contents_.images()) all.push_back(&metadata);
    read_each({all}, sink);
  }

  void read_in_groups(const trace::Sink& sink) override {
    // Finding the groups takes a pass over the GPU records, which would cost a small job more than it gains.
    constexpr size_t most_read_together = 8;
    if (contents_.images().size() <= most_read_together) return read(sink);
    read_each(independent_groups(index_, contents_), sink);
  }

  bool decodes_while_reading() const override { return true; }
  double progress() const override { return static_cast<double>(bytes_read_) / static_cast<double>(bytes_); }

 private:
  void read_each(const std::vector<ImageGroup>& groups, const trace::Sink& sink) {
    bytes_read_ = 0;
    trace::Batcher out(sink);
    ReadState state{index_, contents_, out, bytes_read_};
    for (const ImageGroup& group : groups) {
      state.now = 0;
      CursorMerge(state, group).run();
    }
    out.flush();
    if (!std::exchange(was_read_, true)) add_losses(state);
  }

  void add_losses(const ReadState& state) {
    contents_.catalog().losses.launches_without_record = state.launches_without_record;
    contents_.catalog().losses.ignored_events = state.unknown_events + contents_.unknown_blocks();
    contents_.add({.dropped_records = state.records_without_device});
    if (state.chunks_missing) contents_.add(damage());
    const uint64_t unknown = contents_.unknown() + state.unknown_events + state.blocks_with_unknown_fields;
    if (unknown != 0) {
      contents_.add({.note = fmt::format("A later optally wrote this capture. Blocks, fields and events that this one "
                                         "does not know, and skipped: {}.",
                                         unknown)});
    }
    if (state.replays_of_unseen_graphs != 0) {
      contents_.add({.note = fmt::format("{} GPU records come from CUDA graphs built before tracing began, and belong "
                                         "only to the ranges open at their launch.",
                                         state.replays_of_unseen_graphs)});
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

std::unique_ptr<Source> open_capture(const std::filesystem::path& path, std::vector<std::string> sources) {
  return std::make_unique<capture::CaptureSource>(path, std::move(sources));
}

}  // namespace optally::trace
