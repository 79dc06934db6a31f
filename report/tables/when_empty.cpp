#include <algorithm>

#include "report/tables/registry.hpp"

namespace optally::report {

std::string_view advice_when_empty(std::string_view table) {
  struct Advice {
    std::vector<std::string_view> tables;
    /// It fits a line of 120 columns.
    std::string_view sentence;
  };
  static const std::vector<Advice> all{
      {{"gpu", "categories", "gpu_trace", "devices"},
       "No GPU work. Trace it with optally record, nsys -t cuda, or PyTorch's ProfilerActivity.CUDA."},
      {{"api", "api_trace"},
       "No CUDA API calls. Trace them with optally record, nsys -t cuda, or PyTorch's ProfilerActivity.CUDA."},
      {{"launches"},
       "No kernel with its launch call. Trace both with optally record, nsys -t cuda, or ProfilerActivity.CUDA."},
      {{"copies"}, "No copies or memsets. They are traced with the kernels, as by optally record or nsys -t cuda."},
      {{"ops", "types", "theano_class", "theano_ops", "theano_apply", "tensorflow_order", "tensorflow_time",
        "tensorflow_types", "mxnet_operators"},
       "No operators. Use optally record --pytorch or ProfilerActivity.CPU, or name NVTX ranges 'Type: name'."},
      {{"other"},
       "No GPU work is in a range but outside every operator. Add NVTX ranges to see where such work is from."},
      {{"ranges", "tree", "range_trace"},
       "No ranges. Mark the program with NVTX or record_function, or use optally record --pytorch."},
      {{"range_gpu", "range_api"},
       "Nothing was launched or called in a range. Trace CUDA and NVTX together, as optally record does."},
      {{"efficiency"},
       "No operator has FLOPs or bytes. Profile with record_shapes=True, or give them with optally_describe."},
      {{"shapes"}, "No input shapes. Profile with record_shapes=True, or use optally record --pytorch."},
      {{"ceilings"},
       "No peaks are known for this device. optally record and nsys save the clock and bandwidth that give them."},
      {{"passes"}, "No training step. Trace PyTorch's backward pass with its operators, or use optally run --train."},
      {{"layers", "nodes"}, "No graph was described. optally run GRAPH records one."},
      {{"memory", "memory_peak", "theano_memory", "tensorflow_memory"},
       "No operator's tensors were described, as optally run does. For PyTorch's memory, see --table allocations."},
      {{"memory_kept"}, "No activations are known to be kept for a backward pass. optally run --train records them."},
      {{"modules", "module_types"}, "No modules. Profile with with_stack=True, or use optally record --pytorch."},
      {{"lines"}, "No frames of your own code. Profile with with_stack=True, or use optally record --pytorch --lines."},
      {{"allocators", "allocations", "memory_timeline"},
       "No allocations. Use profile_memory=True, nsys --cuda-memory-usage=true, or optally record --pytorch --memory."},
      {{"phases"}, "No phases. Only optally run marks them."},
      {{"iterations"},
       "No whole iterations. Call the PyTorch profiler's step(), or name their ranges with --iteration-range."},
      {{"ranks", "spread"}, "No ranks to compare. Give each rank's trace, or the folder that holds them."},
      {{"findings", "evidence"},
       "No findings: no rule found enough avoidable time. Most rules need GPU work and its launch calls."},
  };
  for (const Advice& advice : all) {
    if (std::ranges::count(advice.tables, table) > 0) return advice.sentence;
  }
  return {};
}

}  // namespace optally::report
