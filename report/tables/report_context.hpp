#pragma once

#include "report/collectors/event_stream.hpp"
#include "report/metrics/lead_view.hpp"
#include "report/metrics/summary.hpp"
#include "report/metrics/tensor_lifetimes.hpp"

namespace optally::report {

/// What tables are computed from: a profile, and the figures that several of them derive from it.
class ReportContext {
 public:
  /// Reads the traces again, for a table that has a row for each event.
  using Rescan = std::function<void(EventRows, const EventStream::Visit&)>;

  /// The profile has at least the collectors of Summary::needs.
  ReportContext(std::shared_ptr<const Profile> its_profile, std::string its_name, Rescan its_rescan = {})
      : profile(*its_profile),
        summary(profile),
        name(std::move(its_name)),
        rescan(std::move(its_rescan)),
        owned_profile_(std::move(its_profile)) {}
  ReportContext(const ReportContext&) = delete;

  const RangeTotals& ranges() const { return ranges_ ? *ranges_ : ranges_.emplace(profile); }
  std::string_view lead_view() const { return report::lead_view(profile, summary, ranges()); }
  const GraphOutline& outline() const { return outline_ ? *outline_ : outline_.emplace(profile); }
  const TensorLifetimes& lifetimes() const { return lifetimes_ ? *lifetimes_ : lifetimes_.emplace(rows, outline()); }

  const Profile& profile;
  const RowIndex& rows = profile.rows;
  const Summary summary;
  /// The trace's file, or how many traces there are. It may be empty.
  const std::string name;
  const Rescan rescan;

 private:
  std::shared_ptr<const Profile> owned_profile_;
  mutable std::optional<RangeTotals> ranges_;
  mutable std::optional<GraphOutline> outline_;
  mutable std::optional<TensorLifetimes> lifetimes_;
};

}  // namespace optally::report
