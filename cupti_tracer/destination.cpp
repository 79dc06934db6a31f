#include "cupti_tracer/destination.hpp"

#include <random>

#include "cupti_tracer/name_pattern.hpp"
#include "trace/capture/live.hpp"

namespace optally::tracer {

using namespace capture;

uint64_t random_id() {
  std::random_device source;
  return uint64_t{source()} << 32 | source();
}

bool is_capture_of_run(const std::string& path, uint64_t run) {
  const std::optional<Origin> origin = origin_of(path);
  return origin && origin->header.run == run;
}

std::string fingerprint_of(const std::string& path, const struct stat& status) {
  // A capture's fingerprint must not change when it grows or is compacted.
  if (const std::optional<Origin> origin = origin_of(path)) return in_hex(origin->header.run);
  const std::array<uint64_t, 4> facts{status.st_ino, static_cast<uint64_t>(status.st_size),
                                      static_cast<uint64_t>(status.st_mtim.tv_sec),
                                      static_cast<uint64_t>(status.st_mtim.tv_nsec)};
  return in_hex(hash(bytes_of(facts), 0));
}

uint64_t host_id(std::string_view host_name) { return hash(host_name, 0); }

uint64_t this_host() { return host_id(expand_name("%h", 0)); }

}  // namespace optally::tracer
