#include "cupti_tracer/requests.hpp"

#include <sys/mman.h>

#include <system_error>

#include "trace/capture/locks.hpp"
#include "trace/descriptor.hpp"

namespace optally::tracer {
namespace {

[[noreturn]] void cannot(const char* what) { throw std::system_error(errno, std::generic_category(), what); }

}  // namespace

Requests::Requests(std::string run_folder)
    : run_folder_(std::move(run_folder)), byte_(capture::byte_of(random_id()) / pid_limit * pid_limit + getpid()) {
  const trace::Descriptor file(open(control_path(run_folder_).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open() || !capture::hold_byte(file.number(), byte_)) cannot("it cannot listen for optally capture");
  // The mapping keeps the lock.
  void* const page = mmap(nullptr, sizeof(Control), PROT_READ, MAP_SHARED, file.number(), 0);
  if (page == MAP_FAILED) cannot("it cannot listen for optally capture");
  madvise(page, sizeof(Control), MADV_DONTFORK);
  control_ = static_cast<const Control*>(page);
}

Destination Requests::destination() const {
  const trace::Descriptor file(open(request_path(run_folder_).c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file.is_open() || fstat(file.number(), &status) != 0) cannot("it cannot read the request");
  std::string bytes(status.st_size, '\0');
  if (pread(file.number(), bytes.data(), bytes.size(), 0) != status.st_size) cannot("it cannot read the request");
  return capture::decode<Destination>(bytes);
}

void Requests::answer(uint32_t request) const {
  leave_note(run_folder_.c_str(), request, Note::Kind::answered, byte_, "done");
}

}  // namespace optally::tracer
