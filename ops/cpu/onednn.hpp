#pragma once

#include <dnnl.hpp>

#include "ops/backend/backend.hpp"
#include "ops/geometry/window.hpp"

namespace optally::ops::cpu {

using Description = dnnl::memory::desc;
using DataType = dnnl::memory::data_type;

/// Makes a primitive descriptor's constructor give an empty one, instead of throwing, where it has no implementation.
inline constexpr bool allow_empty = true;

const dnnl::engine& engine();

/// Attributes that every primitive needs: strict fp32, and scratch memory from the executor's workspace.
dnnl::primitive_attr base_attributes();

/// For fp32 or half.
DataType data_type(DType dtype);

Description describe(const Shape& shape, DataType type, Layout layout = Layout::row_major);
inline Description describe(const Tensor& tensor, DataType type) { return describe(tensor.shape, type, tensor.layout); }
inline Description stored(const Tensor& tensor) { return describe(tensor, data_type(tensor.dtype)); }

/// Leaves the layout to oneDNN.
inline Description any_layout(const Shape& shape, DataType type) {
  return {shape, type, dnnl::memory::format_tag::any};
}

/// Converts to oneDNN's conventions: dilations start at 0, and ceil_mode's overhang is padding.
Window onednn_window(Window window);

/// Returns an empty descriptor where oneDNN has no implementation.
using Describer = std::function<dnnl::primitive_desc(DataType)>;

/// Whether oneDNN has an implementation other than its slow reference one.
bool is_fast(const dnnl::primitive_desc& primitive);

/// Describes a primitive in `dtype`, or in float32 where this CPU has no fast one for that. It may be empty.
dnnl::primitive_desc in_best_type(DType dtype, const Describer& describer);

/// A copy of a constant in another layout or type, in memory that suits weights.
std::shared_ptr<void> packed(const void* constant, const Description& stored, const Description& wanted);

/// One of a primitive's arguments.
struct Argument {
  int role;
  Description stored;  ///< How the executor holds it.
  size_t index = 0;    ///< In Buffers::inputs, or in Buffers::outputs.
  bool output = false;
};

inline Argument input(int role, size_t index, const Description& stored) { return {role, stored, index}; }
inline Argument output(int role, size_t index, const Description& stored) { return {role, stored, index, true}; }

/// Makes a kernel of a primitive. If it wants another layout or type than an argument has, a constant is reordered
/// once, now, and any other argument through the workspace on each call. The kernel is not thread-safe.
Kernel wrap(const dnnl::primitive_desc_base& primitive, const Operation& operation,
            const std::vector<Argument>& arguments);

}  // namespace optally::ops::cpu
