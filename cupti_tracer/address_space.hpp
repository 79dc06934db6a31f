#pragma once

#include <sys/mman.h>
#include <sys/resource.h>

#include <cstddef>

namespace optally::tracer {

/// Whether the tracer may map `bytes` more. Under RLIMIT_AS it does not take the last of the address space, or the
/// program's next malloc, or its stack's growth, would fail in its place.
inline bool has_address_space_for(size_t bytes) {
  constexpr size_t left_to_program = 8 << 20;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return true;
  void* const trial = mmap(nullptr, bytes + left_to_program, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes + left_to_program) == 0;
}

}  // namespace optally::tracer
