#include "report/request/export.hpp"

#include "report/analysis/for_each_input.hpp"
#include "report/part/part_source.hpp"
#include "trace/export/export.hpp"
#include "trace/export/merged_source.hpp"
#include "trace/isal/isal_writer.hpp"
#include "trace/output_file.hpp"

namespace optally::report {
namespace {

std::shared_ptr<trace::Source> open_merged(std::span<const Input> inputs, const Options& options) {
  if (inputs.size() == 1) return open_part(inputs[0], options.scope);
  auto merged = std::make_shared<trace::MergedSource>();
  const trace::Losses left_out = for_each_input(inputs, options, [&](const OpenedInput& opened) -> MergeInput {
    const std::string file = std::filesystem::path(inputs[opened.index].name).filename();
    return [&merged, file, source = opened.source] { merged->add(*source, file); };
  });
  merged->add_losses(left_out);
  return merged;
}

}  // namespace

void export_inputs(std::span<const Input> inputs, const Options& options, const std::string& output, bool replace) {
  trace::refuse_to_replace(output, replace);
  const std::shared_ptr<trace::Source> source = open_merged(inputs, options);
  trace::export_trace(
      *source, output, replace,
      [&](double share) { options.progress(inputs.size() == 1 ? inputs[0].name : output, share); },
      trace::make_isal_writer);
  if (!source->catalog().losses.complete) options.warn("the trace is incomplete, and so is its export");
}

}  // namespace optally::report
