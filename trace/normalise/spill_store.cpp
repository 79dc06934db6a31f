#include "trace/normalise/spill_store.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

namespace optally::trace {
namespace {

constexpr size_t extent_bytes = 64 << 20;
/// A trace is read in one place for each of its busy threads and streams, and each place needs a block or two.
constexpr size_t blocks_in_round = (48 << 20) / SpillStore::block_bytes;
/// Left on the disk for other programs, and for optally's own output.
constexpr uint64_t spare_disk_bytes = 512 << 20;

size_t chosen_heap_bytes() {
  const char* const variable = std::getenv("OPTALLY_SPILL_MB");
  const std::string_view text = variable != nullptr && *variable != '\0' ? variable : "96";
  uint32_t megabytes = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), megabytes);
  if (error != std::errc() || end != text.end()) {
    throw std::runtime_error(fmt::format("OPTALLY_SPILL_MB must be a whole number of megabytes, not {:?}", text));
  }
  return size_t{megabytes} * 1'000'000;
}

}  // namespace

SpillStore::SpillStore() : SpillStore(chosen_heap_bytes()) {}

void SpillStore::grow(std::vector<Block>& blocks) {
  std::unique_ptr<char[]> heap;
  if (!blocks.empty()) {
    Block& full = blocks.back();
    if (heap_blocks_left_ > 0) {
      --heap_blocks_left_;
    } else if (const std::optional<uint64_t> offset = write_out(full.bytes)) {
      heap = std::move(full.heap);
      full = {
          .bytes = extents_[*offset / extent_bytes].get() + *offset % extent_bytes, .round = 0, .file_offset = *offset};
    }
  }
  if (!heap) heap = std::make_unique_for_overwrite<char[]>(block_bytes);
  char* const bytes = heap.get();
  blocks.push_back({.bytes = bytes, .heap = std::move(heap)});
}

void SpillStore::release(std::vector<Block>& blocks) {
  if (blocks.empty()) return;
  // The last block took no share.
  blocks.pop_back();
  for (; !blocks.empty(); blocks.pop_back()) {
    if (blocks.back().heap) {
      ++heap_blocks_left_;
    } else {
      free_offsets_.push_back(blocks.back().file_offset);
    }
  }
}

// Containers often have no room or no right to write in TMPDIR, and the trace may well fit in their memory.
std::optional<uint64_t> SpillStore::write_out(const char* block) try {
  if (file_is_full_) return std::nullopt;
  if (!file_) file_.emplace();
  uint64_t offset = file_->size();
  if (!free_offsets_.empty()) {
    offset = free_offsets_.back();
    free_offsets_.pop_back();
  } else if (offset % extent_bytes == 0 && !map_extent()) {
    file_is_full_ = true;
    return std::nullopt;
  }
  // Destructors call release(), which must not run out of memory.
  free_offsets_.reserve(extents_.size() * (extent_bytes / block_bytes));
  // Not through the mapping, where a full disk would be a signal, and each page would take a fault.
  file_->write_at(offset, {block, block_bytes});
  return offset;
} catch (const std::system_error&) {
  file_is_full_ = true;
  return std::nullopt;
}

bool SpillStore::map_extent() {
  struct statvfs disk{};
  if (fstatvfs(file_->descriptor(), &disk) != 0 || disk.f_bavail * disk.f_frsize < spare_disk_bytes) return false;
  // Passing the limit of `ulimit -f` is a signal too.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < file_->size() + extent_bytes) return false;
  void* const extent = mmap(nullptr, extent_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_->descriptor(),
                            static_cast<off_t>(file_->size()));
  if (extent == MAP_FAILED) return false;
  extents_.emplace_back(static_cast<char*>(extent));
  return true;
}

void SpillStore::count_use(Block& block) {
  if (++used_in_round_ > blocks_in_round) {
    // The mappings are shared, so the file keeps what was changed.
    for (const auto& extent : extents_) madvise(extent.get(), extent_bytes, MADV_DONTNEED);
    ++round_;
    used_in_round_ = 1;
  }
  block.round = round_;
}

void SpillStore::Unmap::operator()(char* extent) const { munmap(extent, extent_bytes); }

}  // namespace optally::trace
