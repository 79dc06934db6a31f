#include "ops/cpu/post_ops.hpp"

#include <limits>
#include <map>

#include "ops/backend/epilogue.hpp"
#include "ops/core/error.hpp"
#include "ops/cpu/backend.hpp"

namespace optally::ops::cpu {
namespace {

using dnnl::algorithm;

bool is_limited_to_avx2() {
  const dnnl::cpu_isa isa = dnnl::get_effective_cpu_isa();
  return isa == dnnl::cpu_isa::avx2 || isa == dnnl::cpu_isa::avx2_vnni || isa == dnnl::cpu_isa::avx2_vnni_2;
}

/// oneDNN's post-ops for as many leading steps of the epilogue as it supports, up to `limit`.
class PostOps {
 public:
  PostOps(const Fusable& fusable, const Operation& operation, DataType type, size_t limit)
      : arguments_(fusable.arguments) {
    if (fusable.alpha != 1) steps_.append_eltwise(algorithm::eltwise_linear, fusable.alpha, 0);
    if (fusable.beta != 0) steps_.append_sum(fusable.beta);
    while (count_ < limit && append(fusable, operation, type)) ++count_;
  }

  size_t count() const { return count_; }
  const std::vector<Argument>& arguments() const { return arguments_; }

  dnnl::primitive_attr attributes() const {
    dnnl::primitive_attr result = base_attributes();
    result.set_post_ops(steps_);
    return result;
  }

 private:
  bool append(const Fusable& fusable, const Operation& operation, DataType type) {
    const EpilogueStep& step = operation.epilogue[count_];
    // With only 16 vector registers, this post-op takes two to five times as long as a pass of our own kernel.
    if (step.type == "Gelu" && is_limited_to_avx2()) return false;
    if (!step.operand) {
      const std::optional<Activation> activation = activation_of({step.type, step.attributes});
      if (activation) steps_.append_eltwise(activation->algorithm, activation->alpha, activation->beta);
      return activation.has_value();
    }
    static const std::map<std::string_view, algorithm> binary = {{"Add", algorithm::binary_add},
                                                                 {"Div", algorithm::binary_div},
                                                                 {"Mul", algorithm::binary_mul},
                                                                 {"Sub", algorithm::binary_sub},
                                                                 {"Sum", algorithm::binary_add}};
    const auto found = binary.find(step.type);
    if (found == binary.end() || (step.operand_first && (step.type == "Div" || step.type == "Sub"))) return false;
    const std::optional<Tensor> operand = fusable.view_operand(*step.operand);
    if (!operand) return false;
    arguments_.push_back(input(DNNL_ARG_ATTR_MULTIPLE_POST_OP(steps_.len()) | DNNL_ARG_SRC_1,
                               operand_index(operation, count_), stored(*operand)));
    steps_.append_binary(found->second, describe(*operand, type));
    return true;
  }

  dnnl::post_ops steps_;
  std::vector<Argument> arguments_;
  size_t count_ = 0;
};

}  // namespace

std::optional<Activation> activation_of(const Operation& operation) {
  const auto real = [&](const char* name, float otherwise) {
    return operation.has(name) ? operation.real(name) : otherwise;
  };
  const std::string& type = operation.type;
  constexpr float largest = std::numeric_limits<float>::max();
  if (type == "Clip" && real("min", -largest) <= real("max", largest)) {
    return Activation{algorithm::eltwise_clip, real("min", -largest), real("max", largest)};
  }
  if (type == "Gelu") {
    return Activation{operation.text("approximate") == "tanh" ? algorithm::eltwise_gelu_tanh
                                                              : algorithm::eltwise_gelu_erf};
  }
  if (type == "HardSigmoid") {
    return Activation{algorithm::eltwise_hardsigmoid, operation.real("alpha"), operation.real("beta")};
  }
  if (type == "HardSwish") return Activation{algorithm::eltwise_hardswish, 1.F / 6, 0.5};
  if (type == "LeakyRelu") return Activation{algorithm::eltwise_relu, operation.real("alpha")};
  if (type == "Relu") return Activation{algorithm::eltwise_relu};
  if (type == "Sigmoid") return Activation{algorithm::eltwise_logistic};
  if (type == "Swish") return Activation{algorithm::eltwise_swish, operation.real("alpha")};
  if (type == "Tanh") return Activation{algorithm::eltwise_tanh};
  return std::nullopt;
}

Kernel fuse(const Fusable& fusable, const Operation& operation) {
  const dnnl::primitive_desc plain = in_best_type(operation.outputs[0].dtype, [&](DataType type) {
    return fusable.describe(type, PostOps(fusable, operation, type, 0).attributes());
  });
  if (!plain) throw DeviceError("oneDNN has no implementation of this operation");
  const DataType type = (plain.src_desc().is_zero() ? plain.diff_dst_desc() : plain.src_desc()).get_data_type();
  for (size_t limit = operation.epilogue.size(); limit > 0; --limit) {
    const PostOps steps(fusable, operation, type, limit);
    if (steps.count() < limit) continue;
    const dnnl::primitive_desc fused = fusable.describe(type, steps.attributes());
    if (is_fast(fused)) return with_epilogue(wrap(fused, operation, steps.arguments()), operation, limit, own_kernel);
  }
  return with_epilogue(wrap(plain, operation, fusable.arguments), operation, 0, own_kernel);
}

}  // namespace optally::ops::cpu
