#include "trace/import/rank_names.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "trace/import/repeats.hpp"
#include "trace/import/trace_file.hpp"

namespace optally::trace {
namespace {

std::string without_gz(const std::string& path) {
  return path.ends_with(".gz") ? path.substr(0, path.size() - 3) : path;
}

/// Tells by its name whether a file that does not look like a trace belongs with those that do.
class RankNames {
 public:
  explicit RankNames(const std::vector<std::string>& traces) {
    for (const std::string& trace : traces) {
      series_.insert(without_numbers(without_gz(trace)));
      extensions_.insert(extension_of(trace));
    }
    extensions_.erase("");
  }

  /// Names that have a host's in them may differ in more than numbers. Then the extension decides, but for JSON such as
  /// the job's settings.
  bool fits(const std::string& path) const {
    if (!std::filesystem::is_regular_file(path)) return false;
    return series_.contains(without_numbers(without_gz(path))) ||
           (extensions_.contains(extension_of(path)) && !TraceFile(path, {}).is_json());
  }

 private:
  /// TensorFlow keeps other `.pb` files beside each `.xplane.pb`.
  static std::string extension_of(const std::string& path) {
    return path.ends_with(".xplane.pb") ? ".xplane.pb" : std::filesystem::path(without_gz(path)).extension();
  }

  std::set<std::string> series_;
  std::set<std::string> extensions_;
};

}  // namespace

void add_ranks_by_name(std::vector<std::string>& traces, std::vector<std::string>& others) {
  const RankNames names(traces);
  const auto misfits = std::ranges::partition(others, [&](const std::string& path) { return names.fits(path); });
  traces.insert(traces.end(), others.begin(), misfits.begin());
  others.erase(others.begin(), misfits.begin());
}

}  // namespace optally::trace
