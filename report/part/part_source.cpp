#include "report/part/part_source.hpp"

#include "report/part/part_filter.hpp"
#include "trace/graph_replay.hpp"

namespace optally::report {
namespace {

class PartSource final : public trace::Source {
 public:
  /// Planning reads the whole trace, so its catalog is complete when it is copied.
  PartSource(std::shared_ptr<trace::Source> whole, Scope scope)
      : whole_(std::move(whole)),
        scope_(std::move(scope)),
        plan_(plan_part(*whole_, scope_)),
        catalog_(whole_->catalog()) {
    added_names_.domain = catalog_.names.intern(trace::run_domain);
    added_names_.selection = catalog_.names.intern(selection_range);
    // A trace that has this name is taken to mark its iterations.
    if (plan_.marks_inferred_iterations) added_names_.iteration = catalog_.names.intern(iteration_range);
    catalog_.properties[std::string(selection_range)] = scope_.part.description;
    catalog_.properties["selection.whole_gpu_ns"] = std::to_string(plan_.whole_gpu_time);
  }

  const trace::Catalog& catalog() const override { return catalog_; }
  bool decodes_while_reading() const override { return whole_->decodes_while_reading(); }
  double progress() const override { return whole_->progress(); }

  void read(const trace::Sink& sink) override {
    PartFilter filter(catalog_, scope_, plan_, added_names_, sink);
    whole_->read([&](const trace::Batch& batch) { filter.consume(batch); });
    filter.finish();
  }

 private:
  std::shared_ptr<trace::Source> whole_;
  Scope scope_;
  PartPlan plan_;
  trace::Catalog catalog_;
  PartFilter::AddedNames added_names_;
};

}  // namespace

std::shared_ptr<trace::Source> open_part(const Input& input, const Scope& scope) {
  return scope.part.is_whole() ? input.open() : std::make_shared<PartSource>(input.open(), scope);
}

}  // namespace optally::report
