// Finding where events end takes a pass over every byte, which would cost more than parsing them. So each chunk is cut
// where an event seems to end, and parsed as an array on that guess. When its turn comes, the result counts if it
// parsed and the chunk before it ended between events. Otherwise the chunk goes through the exact JsonSplitter, as the
// first and the last always do, and its events are parsed one by one. So only a chunk with a bad event pays for it.
#include "trace/import/json_stream.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "trace/import/importer.hpp"
#include "trace/import/json_splitter.hpp"

namespace optally::trace {
namespace {

/// With simdjson's index of it and its events, a chunk fits a core's own cache.
constexpr size_t chunk_bytes = 256 << 10;
/// More threads would only wait for the one that is reading or delivering.
constexpr unsigned max_threads = 6;

/// The place of the comma in the last `}, {` of the text's second half, or npos.
size_t guess_last_separator(std::string_view text) {
  constexpr std::string_view space = " \n\r\t";
  for (size_t comma = text.rfind(','); comma != text.npos && comma > text.size() / 2;
       comma = text.rfind(',', comma - 1)) {
    const size_t before = text.find_last_not_of(space, comma - 1);
    const size_t after = text.find_first_not_of(space, comma + 1);
    if (before != text.npos && after != text.npos && text[before] == '}' && text[after] == '{') return comma;
  }
  return text.npos;
}

/// Says where in the file `read` failed, if it does.
void located(std::string_view what, uint64_t offset, auto read) try { read(); } catch (const OtherDialect&) {
  throw;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(fmt::format("cannot read {} byte {}: {}", what, offset, error.what()));
}

struct Chunk {
  /// A `[`, then the text.
  std::string buffer = std::string(1 + chunk_bytes + simdjson::SIMDJSON_PADDING, '[');
  size_t size = 0;
  uint64_t offset = 0;
  double progress = 0;
  /// Whether the text ends with a comma that seems to follow an event.
  bool guessed = false;

  std::string_view text() const { return {buffer.data() + 1, size}; }

  bool parse(JsonChunkParser& parser) {
    if (!guessed) return false;
    buffer[size] = ']';
    const bool parsed = parser.parse({buffer.data(), 1 + size}).empty();
    buffer[size] = ',';
    return parsed;
  }
};

class JsonStream {
 public:
  JsonStream(TraceFile& file, const JsonHandlers& handlers, JsonLosses& losses)
      : input_(file.input()),
        handlers_(handlers),
        losses_(losses),
        progress_(file.progress()),
        splitter_([this](std::string_view text,
                         uint64_t offset) { located("the event at", offset, [&] { parse_alone(text, offset); }); },
                  [this](std::string_view text, uint64_t offset) {
                    located("the member at", offset, [&] { read_member(text); });
                  }) {}

  void run() {
    std::vector<std::jthread> helpers(std::clamp(std::thread::hardware_concurrency(), 1U, max_threads) - 1);
    for (std::jthread& helper : helpers) helper = std::jthread([this] { work(); });
    work();
    helpers.clear();
    if (failure_) std::rethrow_exception(failure_);
    splitter_.finish();
    if (!splitter_.saw_events()) {
      throw std::runtime_error(splitter_.finished() ? "not a trace: this JSON has no traceEvents"
                                                    : "this JSON is cut short before any traceEvents");
    }
    losses_.cut_short = !splitter_.finished();
    losses_.is_open_array = splitter_.is_open_array();
  }

 private:
  void work() try {
    Chunk chunk;
    const std::unique_ptr<JsonChunkParser> parser = handlers_.make_parser();
    while (read(chunk)) {
      const bool parsed = chunk.parse(*parser);
      std::unique_lock lock(turn_mutex_);
      turn_changed_.wait(lock, [&] { return delivered_ == chunk.offset || failure_; });
      if (failure_) return;
      if (parsed && splitter_.between_events()) {
        located("an event soon after", chunk.offset, [&] { parser->deliver({chunk.offset, false}); });
      } else {
        splitter_.feed(chunk.text(), chunk.offset, chunk.guessed);
      }
      if (progress_) progress_(chunk.progress);
      delivered_ += chunk.size;
      turn_changed_.notify_all();
    }
  } catch (...) {
    const std::scoped_lock lock(turn_mutex_);
    if (!failure_) failure_ = std::current_exception();
    turn_changed_.notify_all();
  }

  bool read(Chunk& chunk) {
    const std::scoped_lock lock(input_mutex_);
    const std::span room(chunk.buffer.data() + 1, chunk_bytes);
    chunk.size = rest_.copy(room.data(), room.size());
    chunk.size += input_.read(room.subspan(chunk.size));
    const size_t comma = guess_last_separator(chunk.text());
    chunk.guessed = comma != std::string_view::npos;
    rest_ = chunk.guessed ? chunk.text().substr(comma + 1) : "";
    chunk.size -= rest_.size();
    chunk.offset = std::exchange(read_, read_ + chunk.size);
    chunk.progress = input_.progress();
    return chunk.size > 0;
  }

  /// `text` is `"key":value`.
  void read_member(std::string_view text) {
    const std::string_view key = text.substr(0, text.find(':'));
    try {
      handlers_.on_member(key, text.substr(std::min(key.size() + 1, text.size())));
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("{:.40}: {}", key, error.what()));
    }
  }

  void parse_alone(std::string_view text, uint64_t offset) {
    lone_event_.assign("[").append(text).append("]").append(simdjson::SIMDJSON_PADDING, ' ');
    const std::string_view fault = lone_parser_->parse({lone_event_.data(), text.size() + 2});
    if (fault.empty()) return lone_parser_->deliver({offset, true});
    handlers_.on_unparsed(text);
    losses_.add_bad_event(fault, {offset, true});
  }

  std::mutex input_mutex_;
  Input& input_;
  std::string rest_;
  uint64_t read_ = 0;

  std::mutex turn_mutex_;
  std::condition_variable turn_changed_;
  uint64_t delivered_ = 0;
  std::exception_ptr failure_;
  const JsonHandlers& handlers_;
  JsonLosses& losses_;
  const LoadProgress& progress_;
  JsonSplitter splitter_;
  std::unique_ptr<JsonChunkParser> lone_parser_ = handlers_.make_parser();
  std::string lone_event_;
};

}  // namespace

void stream_json(TraceFile& file, const JsonHandlers& handlers, JsonLosses& losses) {
  JsonStream(file, handlers, losses).run();
}

void JsonLosses::add_bad_event(std::string_view why, FilePlace place) {
  if (bad_events++ > 0) return;
  first_bad_event = fmt::format("{} byte {}: {}", place.is_exact ? "at" : "after", place.offset, why);
}

void JsonLosses::add_to(Losses& losses) const {
  losses.ignored_events += unread_events + bad_events;
  if (bad_events == 1) losses.notes.push_back(fmt::format("Left out 1 bad event, {}.", first_bad_event));
  if (bad_events > 1) {
    losses.notes.push_back(fmt::format("Left out {} bad events. The first is {}.", bad_events, first_bad_event));
  }
  if (!cut_short) return;
  losses.complete = false;
  losses.notes.emplace_back("The trace file is cut short; this is what it holds up to the cut.");
}

}  // namespace optally::trace
