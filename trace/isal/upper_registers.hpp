#pragma once

namespace optally::trace {

/// ISA-L's assembly returns with the upper halves of the vector registers in use. Until they are cleared, SSE code runs
/// up to five times slower on this thread, and on any that it starts.
inline void clear_upper_registers() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
#endif
}

}  // namespace optally::trace
