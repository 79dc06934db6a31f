#include "trace/import/whole_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <system_error>

#include "trace/descriptor.hpp"

namespace optally::trace {

WholeFile::WholeFile(TraceFile& file, size_t most_bytes) {
  const auto require_within_limit = [&](size_t size) {
    if (size > most_bytes) {
      throw std::runtime_error(fmt::format("it is over {:.0f} GiB, the limit of its format", most_bytes / 0x1p30));
    }
  };
  if (file.input().is_plain_file()) {
    const size_t size = std::filesystem::file_size(file.path());
    require_within_limit(size);
    const Descriptor opened(open(file.path().c_str(), O_RDONLY | O_CLOEXEC));
    const void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, opened.number(), 0);
    if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot read");
    mapped_ = {static_cast<const char*>(start), size};
    return;
  }
  constexpr size_t block_bytes = 1 << 20;
  for (size_t count = block_bytes; count == block_bytes;) {
    const size_t size = copy_.size();
    copy_.resize(size + block_bytes);
    count = file.input().read({&copy_[size], block_bytes});
    copy_.resize(size + count);
    require_within_limit(copy_.size());
  }
}

WholeFile::~WholeFile() {
  if (!mapped_.empty()) munmap(const_cast<char*>(mapped_.data()), mapped_.size());
}

}  // namespace optally::trace
