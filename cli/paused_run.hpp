#pragma once

#include <string>
#include <vector>

#include "cli/captures.hpp"
#include "cli/run_folder_owner.hpp"

namespace optally::cli {

/// A program under `optally record --paused`, as `optally capture` sees it.
class PausedRun {
 public:
  /// `pid` is that of `optally record`. Throws unless it is ours and paused, and no other capture is being taken.
  explicit PausedRun(int pid);

  /// Has all its processes record for `seconds`, or until an interrupt or the program's end, and waits for their
  /// captures. Returns their notes. It can be called once.
  std::vector<tracer::Note> record(const tracer::Destination& destination, double seconds);

 private:
  void send(const tracer::Destination& destination, int64_t stop_at);
  /// Returns the bytes of the processes that are alive and have not answered in time.
  std::vector<off_t> wait_for_answers() const;
  std::vector<tracer::Note> take_notes(const std::vector<off_t>& silent) const;

  std::string folder_;
  std::optional<ControlFile> control_;
  uint32_t request_ = 0;
};

}  // namespace optally::cli
