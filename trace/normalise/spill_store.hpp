#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "trace/temporary_file.hpp"

namespace optally::trace {

/// Holds the blocks of one trace's SpillVectors in bounded memory. The first blocks stay on the heap. Later ones go to
/// a temporary file and are mapped, so they can still be read and changed in place. Each time that a certain number of
/// those have been used, all their pages are given back to the system, which brings them in again on the next access.
class SpillStore {
 public:
  /// What Linux maps on one page fault, and a whole number of pages on every platform.
  static constexpr size_t block_bytes = 64 << 10;

  struct Block {
    char* bytes = nullptr;
    /// The last round in which it was used. A block on the heap is never counted, so it is ahead of all rounds.
    uint64_t round = UINT64_MAX;
    /// Null once it is in the file.
    std::unique_ptr<char[]> heap;
    uint64_t file_offset = 0;
  };

  /// The heap's share comes from OPTALLY_SPILL_MB.
  SpillStore();
  explicit SpillStore(size_t heap_bytes) : heap_blocks_left_(heap_bytes / block_bytes) {}

  /// Adds a block on the heap to a list. The one before it, which is full, may move to the file.
  void grow(std::vector<Block>& blocks);
  /// Empties a list, and lets others have its share of the heap and of the file.
  void release(std::vector<Block>& blocks);

  char* use(Block& block) {
    if (block.round < round_) [[unlikely]] {
      count_use(block);
    }
    return block.bytes;
  }

 private:
  struct Unmap {
    void operator()(char* extent) const;
  };

  /// Returns its offset in the file, or nothing if the file cannot take it.
  std::optional<uint64_t> write_out(const char* block);
  bool map_extent();
  void count_use(Block& block);

  size_t heap_blocks_left_;
  std::optional<TemporaryFile> file_;
  bool file_is_full_ = false;
  /// The file is mapped in parts, so that it can grow and no block has to move.
  std::vector<std::unique_ptr<char, Unmap>> extents_;
  /// Of released blocks. The next to be used is last.
  std::vector<uint64_t> free_offsets_;
  uint64_t round_ = 1;
  size_t used_in_round_ = 0;
};

}  // namespace optally::trace
