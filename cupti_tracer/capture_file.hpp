#pragma once

#include <atomic>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "cupti_tracer/destination.hpp"
#include "cupti_tracer/guest_descriptor.hpp"
#include "cupti_tracer/live_file.hpp"
#include "cupti_tracer/reentry.hpp"

namespace optally::tracer {

/// Appends this process image's blocks to a capture that other processes may share. A process may write one
/// capture after another. Blocks that come while none is open are thrown away.
///
/// After a write fails nothing more is written, and the failure is noted in the live file.
class CaptureFile {
 public:
  /// Joins the run's file, or creates it and returns true. With an empty path the file is temporary and has no name.
  /// Throws as join_or_create_capture() does.
  bool open(const std::string& path, const Destination& destination);
  /// The journal must have been flushed, since the live file goes too, unless it has what could not be written.
  void close();
  /// For a forked child, with its parent's file. It takes no lock.
  void close_inherited();

  bool is_open() const { return open_; }
  /// A path from which this process can read the file.
  const std::string& path() const { return path_; }
  bool failed() const { return error_ != 0; }
  std::string failure() const;

  bool append(capture::BlockType type, std::string_view payload);

  template <class Block>
  bool append(Block&& block) {
    return append(std::remove_reference_t<Block>::type, capture::encode(block));
  }

  /// Appends a block that holds for the rest of the process's life: now if a capture is open, and otherwise to the next
  /// one. Until then, one replaces an earlier one with the same key.
  template <class Block>
  void announce(const std::string& key, Block block) {
    announce(Block::type, key, capture::encode(block));
  }
  void announce(capture::LossBlock loss) { announce(capture::encode(loss), loss); }
  /// Both announce a thread's name. The program's own wins, whichever comes first.
  void name_thread(uint32_t tid, std::string name);
  void name_thread_by_default(uint32_t tid, std::string name);
  /// From now on, announced blocks are kept and written again into each new capture.
  void repeat_announcements() { repeats_announcements_ = true; }

  /// Null if the chunk has to be on the heap: in a capture without a name, or without shared memory.
  LiveChunk add_live_chunk();

 private:
  void announce(capture::BlockType type, const std::string& key, std::string payload);
  /// These need mutex_ held.
  void write_announcement(capture::BlockType type, const std::string& key, std::string payload);
  bool write(const capture::BlockHeader& header, std::string_view payload);
  bool was_tampered_with() const;
  bool fail(int error);

  const uint64_t image_ = random_id();
  Mutex mutex_;
  std::string path_;
  uint64_t run_ = 0;
  GuestDescriptor descriptor_;
  /// Where our last write ended.
  off_t end_ = 0;
  std::unique_ptr<LiveFile> live_;
  bool may_create_live_file_ = false;
  std::map<std::pair<capture::BlockType, std::string>, std::string> announcements_;
  std::set<uint32_t> threads_named_by_program_;
  size_t default_thread_names_ = 0;
  std::atomic<bool> repeats_announcements_ = false;
  std::atomic<bool> open_ = false;
  std::atomic<int> error_ = 0;
};

}  // namespace optally::tracer
