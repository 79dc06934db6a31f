#include "report/analysis/for_each_input.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "report/core/unreadable_rank.hpp"
#include "report/part/part_source.hpp"
#include "report/text/units.hpp"
#include "trace/read_ahead.hpp"

namespace optally::report {
namespace {

/// Each may hold a whole trace in memory.
constexpr size_t most_threads = 8;

class InputReaders {
 public:
  InputReaders(std::span<const Input> inputs, const Options& options, const ReadInput& read)
      : inputs_(inputs), options_(options), read_(read) {}

  trace::Losses run() {
    const size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
    std::vector<std::jthread> helpers(std::min({inputs_.size(), cores, most_threads}) - 1);
    for (std::jthread& helper : helpers) helper = std::jthread([this] { work(); });
    work();
    helpers.clear();
    if (failure_) std::rethrow_exception(failure_);
    return losses_without(unreadable_, inputs_.size());
  }

 private:
  void work() try {
    for (size_t input = next_++; input < inputs_.size(); input = next_++) {
      const MergeInput merge = open_and_read(input);
      std::unique_lock lock(mutex_);
      turn_changed_.wait(lock, [&] { return merged_ == input || failure_; });
      if (failure_) return;
      merge();
      ++merged_;
      if (inputs_.size() > 1) {
        options_.progress(count_of(inputs_.size(), "trace"), static_cast<double>(merged_) / inputs_.size());
      }
      turn_changed_.notify_all();
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    turn_changed_.notify_all();
  }

  MergeInput open_and_read(size_t input) try {
    OpenedInput opened{
        input, open_part(inputs_[input], options_.scope), {.scope = options_.scope, .infers_iterations = true}};
    if (inputs_.size() == 1) {
      // Several inputs keep the cores busy as they are.
      opened.source = trace::read_ahead(std::move(opened.source));
      opened.walk_options.on_progress = [this, source = opened.source] {
        options_.progress(inputs_[0].name, source->progress());
      };
    } else {
      opened.walk_options.file = inputs_[input].name;
    }
    return read_(std::move(opened));
  } catch (const UnreadableRank& rank) {
    return [this, rank] { unreadable_.push_back(rank); };
  } catch (const std::runtime_error& error) {
    const std::string& name = inputs_[input].name;
    if (std::string_view(error.what()).find(name) != std::string_view::npos) throw;
    throw std::runtime_error(name + ": " + error.what());
  }

  std::span<const Input> inputs_;
  const Options& options_;
  const ReadInput& read_;
  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;
  std::condition_variable turn_changed_;
  size_t merged_ = 0;
  std::vector<UnreadableRank> unreadable_;
  std::exception_ptr failure_;
};

}  // namespace

trace::Losses for_each_input(std::span<const Input> inputs, const Options& options, const ReadInput& read) {
  return InputReaders(inputs, options, read).run();
}

}  // namespace optally::report
