#include "runtime/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/core/error_note.hpp"
#include "runtime/apply_passes.hpp"
#include "runtime/checks/indices.hpp"
#include "runtime/checks/loss_scale.hpp"
#include "runtime/load/load.hpp"
#include "runtime/load/npy.hpp"

namespace optally::runtime {

Plan::Plan(SessionOptions options, ops::Backend& backend) : options_(std::move(options)), backend_(backend) { load(); }

void Plan::load() {
  LoadOptions load{options_.dims, read_npy_files(options_.input_files)};
  if (options_.training) {
    load.train = true;
    load.frozen = options_.training->frozen;
    if (const auto given = load.given.extract(target_name)) target_ = given.mapped();
  }
  graph_ = load_graph(options_.graph, load);
}

void Plan::make_executor() {
  const Range work(RangeName("prepare kernels"));
  apply_passes(graph_, options_, backend_, target_);
  tracker_.emplace(graph_);
  executor_ = std::make_unique<Executor>(std::move(graph_), backend_);
}

void Plan::start_again() {
  executor_.reset();
  load();
  make_executor();
}

void Plan::keep_nan() {
  options_.keep_nan = true;
  start_again();
}

void Plan::prepare() {
  make_executor();
  check_values();
  if (tracker_->met_nan_risk() && !options_.keep_nan) {
    keep_nan();
    check_values();
  }
  if (options_.training && !options_.training->loss_scale && loss_scale_of(executor_->graph()) != 1) {
    choose_loss_scale();
  }
}

void Plan::check_values() {
  const Graph& graph = executor_->graph();
  // On a GPU this would download every activation, and our own kernels there keep NaN anyway.
  const bool looks_for_nan = backend_.is_host() && !options_.keep_nan;
  const auto is_indexed = [&](const Node& node) { return has_computed_indices(graph, node); };
  if (!looks_for_nan && std::ranges::none_of(graph.nodes, is_indexed)) return;

  const Range work(RangeName("check values"));
  Watcher watcher = looks_for_nan ? tracker_->watcher(*executor_) : Watcher();
  watcher.is_trial = true;
  watcher.before = [&, track = watcher.before](const Node& node) {
    if (track) track(node);
    check_indices(*executor_, node);
  };
  ops::with_error_context(options_.graph, [&] {
    ops::with_error_note(default_dimensions_note(graph.dims), [&] { executor_->dry_run(watcher); });
  });
}

void Plan::choose_loss_scale() {
  constexpr int max_trials = 4;
  const Range work(RangeName("choose loss scale"));
  for (int trial = 1; const std::optional<float> better = better_loss_scale(*executor_); ++trial) {
    // Gradients that are zero or NaN at every scale leave the default.
    options_.training->loss_scale = trial < max_trials ? better : std::nullopt;
    start_again();
    if (trial == max_trials) return;
  }
}

std::string Plan::describe_bad_output() {
  const std::vector<Value>& outputs = executor_->outputs();
  const Value* const bad = find_non_finite(outputs);
  if (bad == nullptr) return describe_bad_weight();
  executor_->run(tracker_->watcher(*executor_));
  const std::string origin = tracker_->origin(executor_->graph().outputs[bad - outputs.data()]);
  return fmt::format("the output '{}' is not finite{}{}", bad->name, origin.empty() ? "" : ", starting at ", origin);
}

bool Plan::has_trained_finitely() const {
  const Graph& graph = executor_->graph();
  const auto updates_finitely = [&](const Node& node) {
    return std::ranges::all_of(node.outputs, [&](ValueId id) {
      return graph.values[id].role != Value::Role::parameter || find_extremes(executor_->read(id)).is_finite();
    });
  };
  return find_extremes(executor_->outputs()[0].tensor).is_finite() &&
         std::ranges::all_of(graph.nodes, updates_finitely);
}

std::string Plan::describe_divergence(int64_t finite_steps) {
  // By now the NaN has spread to every weight, so the steps are repeated up to where it starts: in the first step with
  // a bad loss, or in the update before it.
  start_again();
  for (int64_t step = 1; step < finite_steps; ++step) executor_->run();
  for (int64_t step = std::max<int64_t>(finite_steps, 1); step <= finite_steps + 1; ++step) {
    executor_->run(tracker_->watcher(*executor_));
    if (std::string problem = describe_bad_step(step); !problem.empty()) return problem;
  }
  return "the loss or a weight is not finite, though it was when the steps were repeated";
}

std::string Plan::describe_bad_step(int64_t step) {
  const Graph& graph = executor_->graph();
  const std::string when = fmt::format("in step {}, starting at", step);
  const char* const advice = step == 1                   ? ""
                             : loss_scale_of(graph) == 1 ? "; try a lower --learning-rate"
                                                         : "; try a lower --learning-rate or --loss-scale";
  if (const std::string origin = tracker_->origin(graph.outputs[0]); !origin.empty()) {
    return fmt::format("the loss has become NaN or infinite {} {}{}", when, origin, advice);
  }
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    const std::string origin = tracker_->origin(id);
    if (graph.values[id].role != Value::Role::parameter || origin.empty()) continue;
    return fmt::format("the weight '{}' has become NaN or infinite {} {}{}", graph.values[id].name, when, origin,
                       advice);
  }
  return {};
}

}  // namespace optally::runtime
