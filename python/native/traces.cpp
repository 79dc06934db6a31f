#include "python/native/traces.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <atomic>
#include <filesystem>

#include "report/analysis/analyse.hpp"
#include "report/part/part_source.hpp"
#include "report/request/inputs.hpp"
#include "trace/capture/save.hpp"
#include "trace/descriptor.hpp"

namespace optally::python {
namespace {

namespace fs = std::filesystem;

/// Empty if it has been deleted.
fs::path working_folder() {
  std::error_code deleted;
  return fs::current_path(deleted);
}

report::CapturedGraphs read_graphs(std::span<const std::string> paths, Job& job) {
  return report::graphs_captured_in(
      report::list_traces(paths, "", report::Folders::hold_runs, std::bind_front(&Job::warn, &job)));
}

/// Stops reading when its job is cancelled.
class CancellableSource final : public trace::Source {
 public:
  CancellableSource(std::shared_ptr<trace::Source> source, const Job& job) : source_(std::move(source)), job_(job) {}

  const trace::Catalog& catalog() const override { return source_->catalog(); }
  double progress() const override { return source_->progress(); }
  bool decodes_while_reading() const override { return source_->decodes_while_reading(); }
  void read(const trace::Sink& sink) override { source_->read(checking(sink)); }
  void read_in_groups(const trace::Sink& sink) override { source_->read_in_groups(checking(sink)); }

 private:
  trace::Sink checking(const trace::Sink& sink) const {
    return [this, &sink](const trace::Batch& batch) {
      job_.check();
      sink(batch);
    };
  }

  std::shared_ptr<trace::Source> source_;
  const Job& job_;
};

}  // namespace

class Traces::File : public std::enable_shared_from_this<File> {
 public:
  std::string name;
  std::string path;
  report::CapturedGraphs graphs;
  /// Whether a result may go on without it. That ends once it has been read, since all tables must have the same ranks.
  std::atomic<bool> is_optional = false;
  /// Whether it stays loaded between jobs.
  bool keeps_source = true;
  bool shows_loading = true;
  trace::Descriptor descriptor;

  /// The program may have changed its folder since it named the file.
  std::string current_path() const { return working_folder() == folder_ ? path : (folder_ / path).string(); }

  /// A Source has one reader at a time, so a second job loads a copy.
  std::shared_ptr<trace::Source> open(Job& job) {
    std::unique_lock lock(mutex_);
    std::shared_ptr<trace::Source> source = std::exchange(idle_, nullptr);
    if (!source) require_unchanged();
    lock.unlock();
    if (!source) {
      const auto on_load = [&](const std::string&, double share) {
        job.check();
        if (shows_loading) job.set_progress(name, share);
      };
      const std::string file = current_path();
      const report::FolderRanks ranks = is_optional ? report::FolderRanks{file} : report::FolderRanks();
      source = report::inputs_of(std::array{file}, graphs, on_load, ranks).front().open();
      is_optional = false;
    }
    const auto give_back = [file = shared_from_this(), source](trace::Source*) {
      const std::scoped_lock again(file->mutex_);
      if (file->keeps_source) file->idle_ = source;
    };
    return std::make_shared<CancellableSource>(std::shared_ptr<trace::Source>(source.get(), give_back), job);
  }

 private:
  /// Figures from two versions of a file must not meet in one report.
  void require_unchanged() {
    struct stat status{};
    if (descriptor.is_open() || stat(current_path().c_str(), &status) != 0) return;
    const std::array<int64_t, 3> now{status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    if (!first_seen_) {
      first_seen_ = now;
    } else if (!S_ISREG(status.st_mode)) {
      throw std::runtime_error(fmt::format("{} is a pipe, and cannot be read a second time", name));
    } else if (*first_seen_ != now) {
      throw std::runtime_error(fmt::format("{} has changed since it was loaded: load it again", name));
    }
  }

  const fs::path folder_ = working_folder();
  std::optional<std::array<int64_t, 3>> first_seen_;
  std::mutex mutex_;
  std::shared_ptr<trace::Source> idle_;
};

Traces Traces::of_paths(std::span<const std::string> paths, bool hold_runs, std::span<const std::string> graph_captures,
                        Job& job) {
  report::FolderRanks folder_ranks;
  const std::vector<std::string> files =
      report::list_traces(paths, "", hold_runs ? report::Folders::hold_runs : report::Folders::hold_ranks,
                          std::bind_front(&Job::warn, &job), hold_runs ? nullptr : &folder_ranks);
  const report::CapturedGraphs graphs = read_graphs(graph_captures, job);
  Traces traces;
  for (const std::string& path : files) {
    File& file = *traces.files_.emplace_back(std::make_shared<File>());
    file.name = file.path = path;
    file.graphs = graphs;
    file.is_optional = folder_ranks.contains(path);
    file.keeps_source = files.size() <= report::most_kept_open;
    file.shows_loading = files.size() == 1;
  }
  return traces;
}

Traces Traces::of_descriptor(int descriptor, std::string name, std::span<const std::string> graph_captures, Job& job) {
  Traces traces;
  File& file = *traces.files_.emplace_back(std::make_shared<File>());
  file.descriptor = trace::Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!file.descriptor.is_open()) throw std::system_error(errno, std::generic_category(), "cannot keep " + name);
  file.name = std::move(name);
  file.path = fmt::format("/proc/self/fd/{}", file.descriptor.number());
  file.graphs = read_graphs(graph_captures, job);
  return traces;
}

Traces Traces::part(const report::Scope& scope) const {
  Traces part = *this;
  part.scope_ = scope;
  return part;
}

std::vector<report::Input> Traces::inputs(Job& job) const {
  std::vector<report::Input> inputs;
  for (const std::shared_ptr<File>& file : files_) {
    const report::Input whole{file->name, [file, &job] { return file->open(job); }};
    inputs.push_back(scope_ ? report::part_of(whole, *scope_) : whole);
  }
  return inputs;
}

std::string Traces::fingerprint(Job& job) const {
  return fmt::to_string(fmt::join(files_.at(0)->open(job)->catalog().sources, " "));
}

void Traces::save_capture(const std::string& output, bool replace) const {
  trace::OutputFile file(output, replace);
  trace::save_capture(files_.at(0)->current_path(), file);
}

void Traces::refuse_as_output(const std::string& output) const {
  for (const std::shared_ptr<File>& file : files_) report::refuse_input_as_output(file->current_path(), output);
}

}  // namespace optally::python
