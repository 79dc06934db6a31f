#include "cli/captures.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "cli/capture_names.hpp"
#include "cli/terminal.hpp"
#include "cupti_tracer/capture_file.hpp"
#include "cupti_tracer/clock.hpp"
#include "cupti_tracer/leftovers.hpp"
#include "cupti_tracer/name_pattern.hpp"
#include "trace/capture/locks.hpp"
#include "trace/capture/save.hpp"

namespace optally::cli {
namespace {

namespace fs = std::filesystem;
using tracer::Note;

/// The first few, since a thousand workers may say the same.
std::vector<std::string> sentences_of(const std::vector<Note>& notes, Note::Kind kind) {
  constexpr size_t most = 8;
  std::vector<std::string> sentences;
  for (const Note& note : notes) {
    if (note.kind == kind) sentences.push_back(note.text);
  }
  if (const size_t count = sentences.size(); count > most) {
    sentences.resize(most);
    sentences.push_back(fmt::format("At least {} more processes are missing.", count - most));
  }
  return sentences;
}

}  // namespace

void Recorded::report(const std::function<void()>& report) const {
  const auto report_and_fail = [&] {
    if (!captures.empty()) report();
    if (!failure.empty()) throw std::runtime_error(failure);
  };
  if (temporary) return temporary->remove_after(report_and_fail);
  report_and_fail();
}

Captures::Captures(const std::string& output, bool force)
    : temporary_(output.empty() ? std::make_shared<TemporaryCapture>() : nullptr),
      destination_{.pattern = temporary_ ? pattern_in(temporary_->path().parent_path(), temporary_->path().filename())
                                         : pattern_in(fs::current_path(), output),
                   .run = tracer::random_id(),
                   .launched_at = tracer::nanos()} {
  refuse_taken_names(destination_.pattern, force);
  if (temporary_) temporary_->keep_if_interrupted();
  tracer::remove_stale_leftovers();
  if (!force) return;
  // They travel in one variable of the environment, which can hold 128 KiB.
  constexpr size_t most_bytes = 96 << 10;
  std::string& replaceable = destination_.replaceable;
  for (const fs::path& file : files_matching(destination_.pattern)) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0) continue;
    modes_[file] = status.st_mode & ACCESSPERMS;
    const std::string fingerprint = tracer::fingerprint_of(file, status);
    if (replaceable.size() < most_bytes && replaceable.find(fingerprint) == std::string::npos)
      replaceable += fingerprint;
  }
}

Recorded Captures::finish(const std::vector<Note>& notes, int pid) {
  // Under a file size limit, our own writes should fail and not end us before we pass on the program's status.
  signal(SIGXFSZ, SIG_IGN);
  Recorded recorded{.temporary = temporary_};
  std::vector<std::string> failures = sentences_of(notes, Note::Kind::name_taken);
  std::vector<std::string> losses = sentences_of(notes, Note::Kind::unrecorded);
  if (!temporary_) {
    // There may be no report to say it.
    for (const std::string& sentence : losses) print_error(sentence);
  }
  try {
    tracer::collect_live_files(destination_.run);
    find(notes, recorded, failures);
    // A capture that only says that there is none would hide the failure from the next command.
    if (!recorded.captures.empty() || failures.empty()) {
      losses.insert(losses.end(), failures.begin(), failures.end());
      add_losses(losses, pid, recorded);
    }
  } catch (const std::exception& error) {
    failures.emplace_back(error.what());
  }
  if (!temporary_) {
    for (const fs::path& capture : recorded.captures) compact(capture);
  }
  const auto is_taken = [](const Note& note) { return note.kind == Note::Kind::name_taken; };
  if (std::ranges::any_of(notes, is_taken)) failures.emplace_back("--force replaces files that exist at the launch.");
  recorded.failure = fmt::to_string(fmt::join(failures, "\n"));
  return recorded;
}

void Captures::find(const std::vector<Note>& notes, Recorded& recorded, std::vector<std::string>& failures) const {
  std::set<fs::path> found;
  const auto add_if_ours = [&](const fs::path& file) {
    if (!tracer::is_capture_of_run(file, destination_.run)) return false;
    if (found.insert(fs::canonical(file)).second) recorded.captures.push_back(file);
    return true;
  };
  for (const fs::path& file : files_matching(destination_.pattern)) add_if_ours(file);

  std::map<std::string, int> creations;
  for (const Note& note : notes) {
    if (note.kind == Note::Kind::created) ++creations[note.text];
  }
  for (const auto& [file, count] : creations) {
    // A process that finds the file gone creates it again.
    if (add_if_ours(file) && count == 1) continue;
    failures.push_back(
        fmt::format("The capture {} was moved, deleted or overwritten while it was being written.", file));
  }
}

void Captures::add_losses(const std::vector<std::string>& sentences, int pid, Recorded& recorded) const {
  if (sentences.empty() && !recorded.captures.empty()) return;
  const auto local = std::ranges::find_if(recorded.captures, [](const fs::path& capture) {
    const std::optional<capture::Origin> origin = capture::origin_of(capture);
    return origin && origin->run.host == tracer::this_host();
  });
  const bool is_new = local == recorded.captures.end();
  tracer::CaptureFile file;
  file.open(is_new ? tracer::expand_name(destination_.pattern, pid) : local->string(), destination_);
  for (const std::string& sentence : sentences) file.append(capture::LossBlock{.note = sentence, .incomplete = true});
  if (sentences.empty()) {
    file.append(capture::LossBlock{.note = "Nothing was recorded: no process of the program used CUDA or NVTX."});
  }
  if (is_new) recorded.captures.emplace_back(file.path());
  if (is_new && file.failed()) throw std::runtime_error(file.failure());
}

// Left as it is if a process that outlived the program still writes to it.
void Captures::compact(const fs::path& capture) const {
  const trace::Descriptor file(open(capture.c_str(), O_RDWR | O_CLOEXEC));
  if (!capture::hold_whole_file(file.number())) return;
  try {
    trace::OutputFile finished(capture, true);
    if (!tracer::is_capture_of_run(capture, destination_.run)) return;
    trace::save_capture(capture, finished);
    tracer::remove_live_files(destination_.run, capture);
    // Until now the owner needed to write to it.
    if (const auto mode = modes_.find(capture); mode != modes_.end()) chmod(capture.c_str(), mode->second);
  } catch (const std::exception& error) {
    print_error(fmt::format("the capture is readable but was not compacted: {}", error.what()));
  }
}

}  // namespace optally::cli
