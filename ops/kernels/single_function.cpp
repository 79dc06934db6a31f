// Compiled only for a GPU.
#include "ops/error.hpp"
#include "ops/kernels/elementwise.hpp"
#include "ops/kernels/launch.hpp"
#include "ops/kernels/program.hpp"

namespace optally::ops::kernels {
namespace {

template <class Path, class T>
struct Operands {
  Instruction<T> instruction;
  typename Path::Data first;
  typename Path::Operand second;
  typename Path::Data result;
};

/// One function, known to the compiler. That saves a thread the choosing, and puts the operator in the kernel's name.
template <class F, class Path, class T>
struct Elementwise : Operands<Path, T> {
  static constexpr bool wide = false;  ///< On any layout, wide runs would be too much code to have for each function.
  static constexpr int vector_width = Path::vector_width;

  template <int Width>
  OPTALLY_HOST_DEVICE void operator()(int64_t, Run<Width> run) const {
    Pack<T, Width> x;
    Pack<T, Width> y{};
    this->first.read(run, x);
    if constexpr (F::binary) this->instruction.fetch(this->second, run, y);
    this->instruction.apply(F(), run, x, y);
    this->result.write(run, x);
  }
};

template <class F, class Path, class T>
void launch(Device device, int64_t count, const Operands<Path, T>& operands) {
  device.for_runs(1, count, Elementwise<F, Path, T>{operands});
}

template <class Path, class T, Tier KernelTier>
Kernel prepare(Device device, const Chain& chain) {
  const Chain::Link& link = chain.links.front();
  void (*launch_function)(Device, int64_t, const Operands<Path, T>&) = nullptr;
  visit_function<T, KernelTier>(link.function, [&]<class F>(F) { launch_function = launch<F, Path, T>; });
  if (launch_function == nullptr) throw DeviceError("the back end has no kernel for this operation");

  Operands<Path, T> operands{
      {link, chain.is_unsigned()}, chain.first.view, link.operand ? link.operand->view : View(), chain.result};
  return {[=, first = chain.first.input, count = chain.space.count()](const Buffers& buffers) mutable {
    operands.first.bind(buffers.inputs[first]);
    operands.second.bind(buffers.inputs[operands.instruction.input]);
    operands.result.bind(buffers.outputs[0]);
    launch_function(device, count, operands);
  }};
}

}  // namespace

Kernel single_function(Device device, const Chain& chain, DType computing) {
  return with_number_type(computing, [&]<class T>(T) { return prepare<AnyLayout, T, Tier::rare>(device, chain); });
}

Kernel single_dense_function(Device device, const Chain& chain) {
  return on_dense_path(chain.result.dtype,
                       [&]<class Path>(Path) { return prepare<Path, float, Tier::dense>(device, chain); });
}

}  // namespace optally::ops::kernels
