#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace optally::cli {

using Environment = std::vector<std::pair<std::string, std::string>>;

struct CannotStart : std::runtime_error {
  using runtime_error::runtime_error;
};

/// How a program ended.
struct Ending {
  int exit_status = 0;
  /// The signal that killed it, or 0.
  int signal = 0;

  /// Returns the exit status, or kills this process with the same signal.
  int pass_on() const;
};

/// Runs a program to its end with our standard streams and with `additions` to our environment, and passes on the
/// signals that are sent to us meanwhile. `on_start` gets its pid before it runs, and `each_second` is called while it
/// does. Throws CannotStart.
Ending run_child(const std::vector<std::string>& command, const Environment& additions,
                 const std::function<void(int pid)>& on_start, const std::function<void()>& each_second = {});

}  // namespace optally::cli
