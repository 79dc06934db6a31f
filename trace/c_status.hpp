#pragma once

// How the C APIs of the tracer and the report library turn exceptions into a status. Each library has its own message.

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace optally::trace {

/// Null-terminated. The text is not itself thread-local, since the tracer has little room there.
inline constinit thread_local std::string_view last_error = "";

inline void set_last_error(const char* text) noexcept {
  static pthread_key_t copies;
  static const bool has_key = pthread_key_create(&copies, std::free) == 0;
  void* const previous = has_key ? pthread_getspecific(copies) : nullptr;
  char* const copy = has_key ? strdup(text) : nullptr;
  if (copy != nullptr && pthread_setspecific(copies, copy) == 0) {
    last_error = copy;
    std::free(previous);
  } else {
    last_error = "there is not enough memory";
    std::free(copy);
  }
}

/// Returns 0, or -1 with the reason in last_error if `work` throws.
int status_of(auto work) noexcept {
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    set_last_error(error.what());
    return -1;
  }
}

template <class Pointer>
Pointer required(Pointer argument, const char* name) {
  if (argument == nullptr) throw std::invalid_argument(std::string(name) + " is NULL");
  return argument;
}

}  // namespace optally::trace
