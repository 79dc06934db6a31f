#include "trace/import/repeats.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "trace/import/conversions.hpp"
#include "trace/import/json_values.hpp"
#include "trace/import/pid_label.hpp"
#include "trace/import/trace_file.hpp"

namespace optally::trace {
namespace {

/// The text from the value of the first member called `key` up to one of the characters in `ends`.
std::string_view first_value(std::string_view text, std::string_view key, std::string_view ends) {
  const size_t at = text.find(key);
  const size_t start = at == std::string_view::npos ? at : text.find_first_not_of(": \t\r\n", at + key.size());
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_first_of(ends, start) - start);
}

/// What the start of a file says.
struct FileStart {
  std::string head_fingerprint;
  bool is_plain = false;
  bool is_export = false;
  /// An export's Catalog::sources.
  std::vector<std::string> sources;
  /// Of a PyTorch trace's first event: its pid without any label, and its time in whole microseconds.
  std::pair<std::string, std::string> first_event;
  bool has_labelled_pids = false;
};

FileStart read_start(const std::string& path) {
  TraceFile file(path, {});
  FileStart start{file.head_fingerprint(), file.input().is_plain_file(), file.has_json_member("optally")};
  if (start.is_export) {
    const std::string list = std::string(first_value(file.head(), R"("sources")", "]")) + ']';
    if (list.starts_with('[') && nlohmann::json::accept(list))
      start.sources = convert_each(parse_json(list), text_bytes);
  } else if (file.is_json()) {
    const std::string_view pid = first_value(file.head(), R"("pid")", ",}");
    const LabelledPid split = split_pid(pid);
    start.first_event = {split.number ? std::to_string(*split.number) : std::string(pid),
                         std::string(first_value(file.head(), R"("ts")", ".,}"))};
    start.has_labelled_pids = !split.label.empty() && split.number;
  }
  return start;
}

uint64_t whole_checksum(const std::string& path) {
  Input input(path);
  input.skip();
  return input.checksum();
}

/// A checksum of what an export keeps of a trace: its processes, and the times of its events.
uint64_t events_checksum(const std::string& path) {
  uint64_t checksum = 0;
  const auto add = [&](uint64_t value) { checksum = ankerl::unordered_dense::hash<uint64_t>()(checksum + value + 1); };
  const std::unique_ptr<Source> source = open_trace(path);
  for (const Process& process : source->catalog().processes) {
    add(process.pid);
    add(process.rank.value_or(-1));
  }
  source->read([&](const Batch& batch) {
    for (const Event& event : batch.events) {
      add(event.time);
      if (event.kind != EventKind::call) continue;
      for (const GpuRecord& record : batch.records_of(batch.calls[event.index])) add(record.end);
    }
  });
  return checksum;
}

class RepeatFinder {
 public:
  explicit RepeatFinder(std::span<const std::string> files) : files_(files) {
    for (size_t file = 0; file < files.size(); ++file) {
      if (auto start = try_to(read_start, file)) kept_.emplace(file, std::move(*start));
    }
  }

  std::vector<Repeat> find() && {
    for (const auto& [file, original] : find_conversions(files_)) leave_out(file, original);
    leave_out_copies();
    leave_out_exports();
    leave_out_merges();
    leave_out_exports_without_sources();
    return std::move(repeats_);
  }

 private:
  /// A failure is reported later, when the file is opened.
  template <class Read>
  std::optional<std::invoke_result_t<Read, std::string>> try_to(Read read, size_t file) const try {
    return read(files_[file]);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }

  std::vector<size_t> kept_where(auto wanted) const {
    std::vector<size_t> files;
    for (const auto& [file, start] : kept_) {
      if (wanted(start)) files.push_back(file);
    }
    return files;
  }

  void leave_out(size_t file, size_t original) {
    if (kept_.erase(file) != 0) repeats_.push_back({file, original});
  }

  void leave_out_copies() {
    std::map<std::string, std::vector<size_t>> by_head;
    for (const auto& [file, start] : kept_) by_head[start.head_fingerprint].push_back(file);
    for (auto& [head, files] : by_head) {
      // A plain file is the one to keep: it loads faster, and only JSON can be read gzipped.
      std::ranges::stable_partition(files, [&](size_t file) { return kept_.at(file).is_plain; });
      // Files that differ only in their numbers, such as rank0.json and rank1.json, are meant to count apart.
      const auto series = [&](size_t file) { return without_numbers(files_[file]); };
      if (std::ranges::all_of(files, [&](size_t file) { return series(file) == series(files.front()); })) continue;
      std::map<uint64_t, size_t> originals;
      for (const size_t file : files) {
        const std::optional<uint64_t> checksum = try_to(whole_checksum, file);
        if (!checksum) continue;
        const size_t original = originals.try_emplace(*checksum, file).first->second;
        if (series(file) != series(original)) leave_out(file, original);
      }
    }
  }

  /// The kept file that has this fingerprint.
  std::optional<size_t> find_source(const std::string& fingerprint) {
    for (const auto& [file, start] : kept_) {
      if (!fingerprint.starts_with(start.head_fingerprint)) continue;
      const auto [entry, added] = fingerprints_.try_emplace(file);
      if (added)
        entry->second = try_to([](const std::string& path) { return TraceFile(path, {}).fingerprint(); }, file);
      if (entry->second == fingerprint) return file;
    }
    return std::nullopt;
  }

  /// An export goes if all its sources are there. If only some are, it is those that go.
  void leave_out_exports() {
    std::vector<Repeat> held_by_exports;
    for (const size_t file : kept_where([](const FileStart& start) { return !start.sources.empty(); })) {
      const std::vector<std::string>& sources = kept_.at(file).sources;
      std::vector<size_t> present;
      for (const std::string& fingerprint : sources) {
        if (const std::optional<size_t> source = find_source(fingerprint)) present.push_back(*source);
      }
      if (present.size() == sources.size()) {
        leave_out(file, present.front());
      } else {
        for (const size_t source : present) held_by_exports.push_back({source, file});
      }
    }
    for (const auto& [source, holder] : held_by_exports) leave_out(source, holder);
  }

  /// SGLang writes its merged file beside the ranks' own. That starts with the first rank's first event.
  void leave_out_merges() {
    for (const size_t file : kept_where([](const FileStart& start) { return start.has_labelled_pids; })) {
      const auto& first_event = kept_.at(file).first_event;
      const std::vector<size_t> ranks = kept_where(
          [&](const FileStart& start) { return !start.has_labelled_pids && start.first_event == first_event; });
      if (!ranks.empty() && !first_event.second.empty()) leave_out(file, ranks.front());
    }
  }

  /// Exports from the C API or from release 0.1.0 name no sources, so they are known only by loading the files.
  void leave_out_exports_without_sources() {
    const auto exports = kept_where([](const FileStart& start) { return start.is_export && start.sources.empty(); });
    const auto others = kept_where([](const FileStart& start) { return !start.is_export; });
    if (exports.empty() || others.empty()) return;
    std::map<uint64_t, size_t> originals;
    for (const size_t file : others) {
      if (const std::optional<uint64_t> checksum = try_to(events_checksum, file))
        originals.try_emplace(*checksum, file);
    }
    for (const size_t file : exports) {
      const std::optional<uint64_t> checksum = try_to(events_checksum, file);
      if (checksum && originals.contains(*checksum)) leave_out(file, originals.at(*checksum));
    }
  }

  std::span<const std::string> files_;
  std::map<size_t, FileStart> kept_;
  std::map<size_t, std::optional<std::string>> fingerprints_;
  std::vector<Repeat> repeats_;
};

}  // namespace

std::string without_numbers(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c >= '0' && c <= '9'; }, '0');
  const auto extra = std::ranges::unique(name, [](char a, char b) { return a == '0' && b == '0'; });
  name.erase(extra.begin(), extra.end());
  return name;
}

std::vector<Repeat> find_repeats(std::span<const std::string> files) {
  if (files.size() < 2) return {};
  return RepeatFinder(files).find();
}

}  // namespace optally::trace
