#include "report/walker/repeats.hpp"

#include "report/text/naming.hpp"
#include "report/walker/walker.hpp"
#include "trace/graph_replay.hpp"

namespace optally::report {
namespace {

/// The search ends after the first number of launches if they have shown many repeats, and else after the second.
constexpr size_t first_sample = 16'000;
constexpr size_t many_repeats = 64;
constexpr size_t largest_sample = 250'000;
constexpr uint64_t most_sampled_events = 5'000'000;

bool marks_iterations(const trace::Catalog& catalog, const Scope& scope) {
  if (scope.iteration || catalog.properties.contains("backend")) return true;
  bool has_domain = false;
  bool has_range = false;
  const auto named = catalog.properties.find(trace::iteration_property);
  for (trace::NameId name = 0; name < catalog.names.size(); ++name) {
    if (catalog.names[name].starts_with(pytorch_step_prefix)) return true;
    if (named != catalog.properties.end() && catalog.names[name] == named->second) return true;
    has_domain |= catalog.names[name] == trace::run_domain;
    has_range |= catalog.names[name] == iteration_range;
  }
  return has_domain && has_range && !has_unused_step(catalog);
}

/// Keeps each process's sequences of launches and of operators.
class LaunchSampler final : public Collector {
 public:
  bool start(const WalkState& at) override {
    at_ = &at;
    launches_.resize(at.catalog.processes.size());
    operators_.resize(launches_.size());
    wait_for_workers_ = at.rows.intern(wait_for_loader_workers);
    return true;
  }

  void on_range_begin(const WalkState& at, const OpenRange& range) override {
    if (range.info.name == wait_for_workers_) with_workers_.insert(at.process);
    if (!range.op || launch_count_ > 0 || receives_batch(at.rows, range.path)) return;
    const uint32_t kind = tokens_.intern(TextId::empty, range.info.name, any_blocks);
    operators_[at.process].push_back({kind, kind});
    ++operator_count_;
  }

  void on_call(const WalkState&, const AttributedCall& call) override {
    records_ = call.records;
    op_ = call.op != nullptr ? call.op->info.name : TextId::empty;
  }

  void on_unrecorded_launch(const WalkState& at, const AttributedCall& launch) override { on_call(at, launch); }

  void on_record(const WalkState& at, const AttributedRecord& work) override {
    if (work.call == nullptr || &work.record != records_.data()) return;
    const TextId name = at.rows.name_id(work.activity);
    launches_[at.process].push_back({tokens_.intern(name, op_, any_blocks),
                                     tokens_.intern(name, op_, blocks_of(work.record)),
                                     static_cast<uint32_t>(records_.size())});
    ++launch_count_;
  }

  /// Only during the walk.
  bool has_enough(const RowIndex& rows) {
    const size_t sampled = launch_count_ > 0 ? launch_count_ : operator_count_;
    if (sampled >= largest_sample || at_->event >= most_sampled_events) return true;
    if (launch_count_ < first_sample || std::exchange(tried_first_sample_, true)) return false;
    const Repeats found = repeats(rows, false);
    for (size_t process = 0; process < found.size(); ++process) {
      if (!launches_[process].empty() && (!found[process] || found[process]->period.repeats < many_repeats))
        return false;
    }
    return true;
  }

  Repeats repeats(const RowIndex& rows, bool counted_all) const {
    Repeats found;
    for (const std::vector<Token>& sequence : launch_count_ > 0 ? launches_ : operators_) {
      // The batches of a DataLoader's workers repeat too, but are not iterations.
      const bool is_worker = launch_count_ == 0 && !with_workers_.empty() && !with_workers_.contains(found.size());
      std::optional<Repeat>& repeat = found.emplace_back();
      if (is_worker) continue;
      const std::optional<Period> period = find_period(sequence);
      if (!period) continue;
      const auto [activity, op, blocks] = tokens_[period->anchor];
      repeat = {std::string(rows.text(activity)), std::string(rows.text(op)),
                blocks != any_blocks ? std::optional(blocks) : std::nullopt, *period, counted_all};
    }
    return found;
  }

 private:
  static constexpr uint64_t any_blocks = UINT64_MAX;

  const WalkState* at_ = nullptr;
  /// By the names of the activity and the operator, and the blocks.
  Interner<uint32_t, TextId, TextId, uint64_t> tokens_;
  std::vector<std::vector<Token>> launches_;
  std::vector<std::vector<Token>> operators_;
  TextId wait_for_workers_ = TextId::empty;
  trace::HashSet<size_t> with_workers_;
  size_t launch_count_ = 0;
  size_t operator_count_ = 0;
  bool tried_first_sample_ = false;
  /// Of the call whose records are coming.
  std::span<const trace::GpuRecord> records_;
  TextId op_ = TextId::empty;
};

/// A source can be stopped only from inside its sink.
struct SampleComplete : std::exception {};

}  // namespace

bool receives_batch(const RowIndex& rows, PathId op) {
  const PathId parent = rows.parent(op);
  return is_path(parent) && rows.name(rows.range_of(parent)) == wait_for_loader_workers;
}

Repeats find_repeats(trace::Source& source, const Scope& scope) {
  if (marks_iterations(source.catalog(), scope)) return {};
  RowIndex rows;
  LaunchSampler sampler;
  const auto stop_if_enough = [&] {
    if (sampler.has_enough(rows)) throw SampleComplete();
  };
  try {
    walk(source, {.scope = scope, .on_progress = stop_if_enough}, rows, sampler);
  } catch (const SampleComplete&) {
    return sampler.repeats(rows, false);
  }
  return sampler.repeats(rows, true);
}

}  // namespace optally::report
