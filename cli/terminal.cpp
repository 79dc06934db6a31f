#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "report/text/safe_text.hpp"
#include "report/text/shorten.hpp"

namespace optally::cli {

using namespace std::chrono_literals;

Progress::Progress() : enabled_(is_capable_terminal(STDERR_FILENO)) { hide(); }

void Progress::show(std::string_view verb, std::string_view name, double share) {
  if (!enabled_ || std::chrono::steady_clock::now() < next_) return;
  next_ = std::chrono::steady_clock::now() + 100ms;
  shown_ = true;
  const std::string line = fmt::format("{:3.0f}% {} {}", 100 * share, verb, report::printable(name));
  fmt::print(stderr, "\r{}\x1b[K", report::shorten(line, terminal_width(STDERR_FILENO) - 1));
}

void Progress::hide() {
  if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
  next_ = std::chrono::steady_clock::now() + 400ms;
}

void print_error(std::string_view message, std::string_view prefix) {
  std::fputs((std::string(prefix) + report::printable_lines(message) + '\n').c_str(), stderr);
}

size_t terminal_width(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
  // A pseudo-terminal has no size until someone gives it one.
  return size.ws_col > 0 ? size.ws_col : 80;
}

bool is_capable_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace optally::cli
