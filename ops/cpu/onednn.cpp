#include "ops/cpu/onednn.hpp"

#include <dnnl_debug.h>

#include <array>
#include <optional>
#include <utility>

#include "ops/core/error.hpp"
#include "ops/cpu/backend.hpp"

namespace optally::ops::cpu {
namespace {

const dnnl::stream& stream() {
  thread_local const dnnl::stream instance(engine());
  return instance;
}

/// Suballocates packed weights from blocks that get huge pages. Most are smaller than a huge page, and every iteration
/// reads them all.
std::shared_ptr<void> allocate_packed(int64_t bytes) {
  constexpr int64_t block_bytes = 32 << 20;
  thread_local std::weak_ptr<void> current;
  thread_local int64_t used = 0;
  if (bytes > block_bytes / 2) return allocate_host(bytes);
  std::shared_ptr<void> block = current.lock();
  if (!block || used + bytes > block_bytes) {
    current = block = allocate_host(block_bytes);
    used = 0;
  }
  return {block, static_cast<char*>(block.get()) + std::exchange(used, used + aligned(bytes))};
}

/// Whether it is an array of a 16-bit type, with no blocks and no gaps.
bool is_dense_16_bit(const Description& description) {
  const bool is_16_bit = description.get_data_type() == DataType::bf16 || description.get_data_type() == DataType::f16;
  return is_16_bit && description.get_inner_nblks() == 0 &&
         std::cmp_equal(description.get_size(), 2 * product(description.get_dims()));
}

Description in_float32(const Description& plain) { return {plain.get_dims(), DataType::f32, plain.get_strides()}; }

Tensor flattened(const Description& description) {
  DType dtype = DType::float32;
  if (description.get_data_type() == DataType::bf16) dtype = DType::bfloat16;
  if (description.get_data_type() == DataType::f16) dtype = DType::float16;
  return {dtype, {product(description.get_dims())}};
}

/// Where an argument's memory is found on each call.
struct Location {
  enum class Kind { input, output, workspace, packed } kind;
  int64_t index = 0;  ///< Of the input, output or packed constant, or the offset in the workspace.
};

/// A list of primitives, with their argument lists built once.
class PrimitiveSequence {
 public:
  struct Binding {
    int role;
    dnnl::memory::desc description;
    Location location;
  };

  void add(const dnnl::primitive_desc_base& description, std::vector<Binding> bindings) {
    const dnnl::memory::desc scratch = description.scratchpad_desc();
    if (scratch.get_size() > 0) bindings.push_back({DNNL_ARG_SCRATCHPAD, scratch, reserve(scratch)});
    Stage& stage = stages_.emplace_back(dnnl::primitive(description.get()));
    for (const Binding& binding : bindings) {
      stage.memories.push_back({dnnl::memory(binding.description, engine(), DNNL_MEMORY_NONE), binding.location});
      stage.arguments.push_back({binding.role, stage.memories.back().memory.get()});
    }
  }

  /// On processors without 16-bit instructions, oneDNN converts element by element, which takes many times longer than
  /// a convolution. There our own kernel changes the type, and oneDNN only the layout.
  void add_reorder(const Binding& from, const Binding& to) {
    const dnnl::reorder::primitive_desc reorder(engine(), from.description, engine(), to.description,
                                                base_attributes());
    const bool is_generated = std::string_view(reorder.impl_info_str()).starts_with("jit");
    const bool widens = is_dense_16_bit(from.description) && to.description.get_data_type() == DataType::f32;
    const bool narrows = is_dense_16_bit(to.description) && from.description.get_data_type() == DataType::f32;
    if (is_generated || (!widens && !narrows)) {
      add(reorder, {{DNNL_ARG_SRC, from.description, from.location}, {DNNL_ARG_DST, to.description, to.location}});
      return;
    }

    const Description fp32 = in_float32(widens ? from.description : to.description);
    if (fp32 == from.description || fp32 == to.description) {
      add_cast(from, to);
      return;
    }
    const Binding staged{from.role, fp32, reserve(fp32)};
    add_reorder(from, staged);
    add_reorder(staged, to);
  }

  Location reserve(const dnnl::memory::desc& description) {
    const int64_t offset = workspace_bytes_;
    workspace_bytes_ += aligned(static_cast<int64_t>(description.get_size()));
    return {Location::Kind::workspace, offset};
  }

  /// Reorders a constant now, into memory that the sequence keeps.
  Location pack(const void* constant, const dnnl::memory::desc& stored, const dnnl::memory::desc& wanted) {
    packed_.push_back(packed(constant, stored, wanted));
    return {Location::Kind::packed, std::ssize(packed_) - 1};
  }

  int64_t workspace_bytes() const { return workspace_bytes_; }

  /// A CPU stream has finished the work when a call returns. The C function is used because C++'s allocates.
  void operator()(const Buffers& buffers) const {
    for (const Stage& stage : stages_) {
      if (stage.cast) {
        const std::array<const void*, 1> from{address(stage.cast->from, buffers)};
        const std::array<void*, 1> to{address(stage.cast->to, buffers)};
        stage.cast->kernel.launch({from, to});
        continue;
      }
      for (const auto& [memory, location] : stage.memories) memory.set_data_handle(address(location, buffers));
      const dnnl_status_t status = dnnl_primitive_execute(
          stage.primitive.get(), stream().get(), static_cast<int>(stage.arguments.size()), stage.arguments.data());
      if (status != dnnl_success) throw DeviceError(std::string("oneDNN failed: ") + dnnl_status2str(status));
    }
  }

 private:
  struct Cast {
    Kernel kernel;
    Location from;
    Location to;
  };

  struct BoundMemory {
    dnnl::memory memory;
    Location location;
  };

  /// A primitive or a cast.
  struct Stage {
    dnnl::primitive primitive;
    std::vector<BoundMemory> memories;
    std::vector<dnnl_exec_arg_t> arguments;
    std::optional<Cast> cast;
  };

  /// Between two arrays with the same layout.
  void add_cast(const Binding& from, const Binding& to) {
    const Operation cast{"Cast", {}, {flattened(from.description)}, {flattened(to.description)}};
    stages_.push_back({.cast = Cast{own_kernel(cast), from.location, to.location}});
  }

  void* address(Location location, const Buffers& buffers) const {
    if (location.kind == Location::Kind::input) return const_cast<void*>(buffers.inputs[location.index]);
    if (location.kind == Location::Kind::output) return buffers.outputs[location.index];
    if (location.kind == Location::Kind::packed) return packed_[location.index].get();
    return static_cast<char*>(buffers.workspace) + location.index;
  }

  std::vector<Stage> stages_;
  std::vector<std::shared_ptr<void>> packed_;
  int64_t workspace_bytes_ = 0;
};

bool adds_to_output(const dnnl::primitive_desc_base& primitive) {
  const dnnl::post_ops steps = primitive.get_primitive_attr().get_post_ops();
  for (int i = 0; i < steps.len(); ++i) {
    if (steps.kind(i) == dnnl::primitive::kind::sum) return true;
  }
  return false;
}

}  // namespace

const dnnl::engine& engine() {
  static const dnnl::engine instance(dnnl::engine::kind::cpu, 0);
  return instance;
}

dnnl::primitive_attr base_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

DataType data_type(DType dtype) {
  if (dtype == DType::float16) return DataType::f16;
  return dtype == DType::bfloat16 ? DataType::bf16 : DataType::f32;
}

Description describe(const Shape& shape, DataType type, Layout layout) {
  return {shape, type, Tensor{.shape = shape, .layout = layout}.strides()};
}

Window onednn_window(Window window) {
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    --window.dilations[axis];
    window.pad_end[axis] += window.overhang[axis];
  }
  return window;
}

bool is_fast(const dnnl::primitive_desc& primitive) {
  return primitive && !std::string_view(primitive.impl_info_str()).starts_with("ref");
}

dnnl::primitive_desc in_best_type(DType dtype, const Describer& describer) {
  dnnl::primitive_desc native = describer(data_type(dtype));
  return dtype == DType::float32 || is_fast(native) ? native : describer(DataType::f32);
}

std::shared_ptr<void> packed(const void* constant, const Description& stored, const Description& wanted) {
  PrimitiveSequence reorder;
  reorder.add_reorder({DNNL_ARG_SRC, stored, {Location::Kind::input}},
                      {DNNL_ARG_DST, wanted, {Location::Kind::output}});
  std::shared_ptr<void> copy = allocate_packed(static_cast<int64_t>(wanted.get_size()));
  const std::shared_ptr<void> workspace = allocate_host(reorder.workspace_bytes());
  const std::array<const void*, 1> from{constant};
  const std::array<void*, 1> to{copy.get()};
  reorder({from, to, workspace.get()});
  return copy;
}

Kernel wrap(const dnnl::primitive_desc_base& primitive, const Operation& operation,
            const std::vector<Argument>& arguments) {
  Kernel kernel;
  PrimitiveSequence sequence;
  std::vector<PrimitiveSequence::Binding> bindings;
  std::vector<std::pair<PrimitiveSequence::Binding, PrimitiveSequence::Binding>> results;
  for (const auto& [role, stored, index, is_output] : arguments) {
    const Location location{is_output ? Location::Kind::output : Location::Kind::input, static_cast<int64_t>(index)};
    const PrimitiveSequence::Binding given{role, stored, location};
    const dnnl::memory::desc wanted = primitive.query_md(dnnl::query::exec_arg_md, role);
    if (wanted == stored) {
      bindings.push_back(given);
    } else if (is_output) {
      bindings.push_back({role, wanted, sequence.reserve(wanted)});
      results.emplace_back(bindings.back(), given);
      if (adds_to_output(primitive)) sequence.add_reorder(given, bindings.back());
    } else if (const void* constant = index < operation.inputs.size() ? operation.inputs[index].data.get() : nullptr) {
      bindings.push_back({role, wanted, sequence.pack(constant, stored, wanted)});
      kernel.packed_inputs.push_back(location.index);
      kernel.packed_bytes += static_cast<int64_t>(wanted.get_size());
    } else {
      bindings.push_back({role, wanted, sequence.reserve(wanted)});
      sequence.add_reorder(given, bindings.back());
    }
  }
  sequence.add(primitive, bindings);
  for (const auto& [from, to] : results) sequence.add_reorder(from, to);
  kernel.workspace_bytes = sequence.workspace_bytes();
  kernel.launch = std::move(sequence);
  return kernel;
}

}  // namespace optally::ops::cpu
