#include "cupti_tracer/run_folder.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <filesystem>

#include "cupti_tracer/identity.hpp"

namespace optally::tracer {
namespace {

namespace fs = std::filesystem;

std::string name_prefix(uint32_t request) { return std::to_string(request) + '.'; }

}  // namespace

void leave_note(const char* folder, uint32_t request, Note::Kind kind, uint64_t key, const char* text) {
  if (*folder == '\0') return;
  // Less than PATH_MAX, for the small stacks of signal handlers.
  std::array<char, 512> path{};
  const int size = std::snprintf(path.data(), path.size(), "%s/%" PRIu32 ".%c.%" PRIx64, folder, request,
                                 static_cast<char>(kind), key);
  if (size < std::ssize(path)) std::ignore = symlink(text, path.data());
}

void note_missing_process(const char* folder, uint32_t request, Note::Kind kind, const char* what, const char* reason) {
  // A server can fork for ever, and its notes take memory.
  constexpr int most_notes = 1024;
  std::array<char, 1024> text{};
  std::snprintf(text.data(), text.size(), "Process %d (%s) %s: %s.", getpid(), process_name(), what, reason);
  leave_note(folder, request, kind, getpid() % most_notes, text.data());
}

int pid_in(const Note& note) {
  const size_t digits = std::min(note.text.find(' '), note.text.size());
  return static_cast<int>(std::strtol(&note.text[digits], nullptr, 10));
}

std::vector<Note> read_notes(const std::string& folder, uint32_t request) {
  const std::string prefix = name_prefix(request);
  std::vector<Note> notes;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix) || name.size() < prefix.size() + 3) continue;
    std::error_code ignored;
    notes.push_back({.kind = static_cast<Note::Kind>(name[prefix.size()]),
                     .key = std::strtoull(&name[prefix.size() + 2], nullptr, 16),
                     .text = fs::read_symlink(entry->path(), ignored)});
  }
  std::ranges::sort(notes, {}, &Note::text);
  return notes;
}

void remove_notes_of_requests(const std::string& folder) {
  const std::string kept = name_prefix(whole_run);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_symlink() && !entry.path().filename().string().starts_with(kept)) unlink(entry.path().c_str());
  }
}

}  // namespace optally::tracer
