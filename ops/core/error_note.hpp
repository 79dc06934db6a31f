#pragma once

#include "ops/core/error.hpp"

namespace optally::ops {

/// Calls `work`, and puts `note` after the message if it refuses its input.
template <class Work>
decltype(auto) with_error_note(const std::string& note, const Work& work) {
  try {
    return work();
  } catch (const DeviceError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(error.what() + note);
  }
}

}  // namespace optally::ops
