#include "report/cost/kernel_rules.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "report/text/kernel_name.hpp"

namespace optally::report {
namespace {

constexpr auto category_names =
    std::to_array<std::string_view>({"gemm", "convolution", "attention", "normalization", "elementwise", "reduction",
                                     "communication", "copy", "other"});

using Words = std::vector<std::string_view>;

enum class Role : uint8_t {
  plain,
  /// It does the multiplications of its GEMM, convolution or attention, so the types in its name are their precision.
  multiplies,
  converts_image_layout,
};

/// Words are looked for in a name as to_snake_case() writes it. `_sum_` is thus a whole word, and `^_` the start.
struct KernelRule {
  Category category;
  /// One of these is in the function's name or its namespaces.
  Words function;
  Role role = Role::plain;
  /// If there are any, one of these is there too, or in the template arguments.
  Words with;
};

/// The first rule that matches decides.
std::span<const KernelRule> kernel_rules() {
  using enum Category;
  using enum Role;
  // clang-format off
  static const std::vector<KernelRule> rules{
      // Inductor names a kernel after the operators around it, which it need not run. Its prefix says what it is.
      {elementwise, {"^_triton_poi_", "^_triton_for_"}},
      {normalization, {"^_triton_red_", "^_triton_per_"}, plain, {"_norm_", "softmax", "_rsqrt_"}},
      {reduction, {"^_triton_red_", "^_triton_per_", "^_triton_spl_"}},
      {attention, {"^_triton_tem_"}, multiplies, {"attention"}},
      {convolution, {"^_triton_tem_"}, multiplies, {"convolution"}},
      {gemm, {"^_triton_tem_"}, multiplies},

      // DeepEP counts the tokens for each expert before it sends any.
      {other, {"get_dispatch_layout"}},
      // Libraries of collectives.
      {communication, {"_nccl", "_rccl", "_msccl", "_nvshmem", "_rocshmem", "userbuffers"}},
      // Expert parallelism: DeepEP, MoRI, and pplx, whose kernels are in no namespace.
      {communication, {"_deep_ep_", "_hybrid_ep_", "_mori_", "_ep_dispatch", "_ep_combine", "_pplx_",
                       "^_dispatch_kernel_$", "^_combine_kernel_$", "_a2a"}},
      // PyTorch's symmetric memory, and the collectives of vLLM, SGLang, TensorRT-LLM, FlashInfer and AITER.
      {communication, {"symmetric_memory", "_symm_mem", "multimem", "cross_device_", "quickreduce", "_quick_reduce",
                       "allreduce", "_all_reduce", "allgather", "_all_gather", "reducescatter", "reduce_scatter",
                       "alltoall", "_all_to_all", "all2all"}},

      // Our own kernels are a loop around a type that is named after the operator.
      {elementwise, {"^_optally_"}, plain, {"_elementwise_"}},
      {normalization, {"^_optally_"}, plain, {"_norm", "rmsnorm", "softmax"}},
      {reduction, {"^_optally_"}, plain, {"_reduc", "pool", "_loss", "_cum_sum_", "_sort_"}},
      {copy, {"^_optally_"}, plain, {"_copy_", "_transpose_", "_gather_", "_lookup_", "_scatter_", "_spread_", "_pad_"}},
      {elementwise, {"^_optally_"}},

      // The loops of PyTorch, Apex and Eigen run whatever their template argument names.
      {copy, {"elementwise_kernel", "multi_tensor_apply", "pointwise_apply"}, plain,
             {"_copy_", "_index_elementwise_", "_scatter_gather_"}},
      {reduction, {"multi_tensor_apply"}, plain, {"norm_functor"}},
      {reduction, {"eigen_meta_kernel"}, plain, {"_reduc"}},
      {elementwise, {"elementwise_kernel", "multi_tensor_apply", "pointwise_apply", "eigen_meta_kernel"}},

      {copy, {"nchw_to_nhwc", "nchwtonhwc", "nhwc_to_nchw", "nhwctonchw", "tensor_transform", "batched_transpose",
              "transpose_nchw", "transpose_cnhw"}, converts_image_layout},
      // These are named after the attention that they prepare.
      {copy, {"_and_cache", "store_kvcache", "set_kv_buffer", "append_paged_kv"}},
      {elementwise, {"rotary", "_rope_"}},
      {attention, {"_flash_", "fmha", "attn", "attention", "_sdpa_", "_mha_", "_mla_", "_prefill_with_",
                   "_decode_with_", "_merge_state", "^_fwd_kernel_$", "^_fwd_kernel_stage", "^_fwd_grouped_kernel_",
                   "^_bwd_kernel_d"}, multiplies},

      // Convolutions come before GEMMs, since many run as implicit ones. Their helpers multiply nothing.
      {convolution, {"winograd_nonfused", "generate_winograd", "im2col", "col2im", "im2d2col", "fft2d_", "flip_filter",
                     "cask_cudnn", "compute_offsets", "reduce_wgrad"}},
      // cuDNN puts an instruction's shape before its own name, as in `s884cudnn`.
      {convolution, {"scudnn", "4cudnn", "8cudnn", "6cudnn", "fprop", "dgrad", "wgrad", "winograd", "implicit_gemm",
                     "_conv_", "conv1d", "conv2d", "conv3d", "convol", "depthwise", "igemm_fwd", "igemm_bwd",
                     "igemm_wrw", "_bwd_weight"}, multiplies},
      {gemm, {"split_kreduce", "splitkreduce", "finalize_matmul"}},
      {gemm, {"gemm", "gemv", "xmma", "nvjet", "matmul", "^_cijk_", "_cijk_a", "_bmm_", "_mm_", "marlin", "machete",
              "wv_split_k", "fused_moe_kernel", "_fmoe_", "_ck_moe_stage", "_mat_mul_"}, multiplies},

      {normalization, {"_norm_", "layernorm", "rmsnorm", "batchnorm", "groupnorm", "instancenorm", "normaliz",
                       "_bn_fw", "_bn_bw", "_ln_fwd", "_ln_bwd", "softmax", "soft_max", "rowwise_moments",
                       "gamma_beta", "fused_params", "compute_internal_gradients", "cu_compute_grad_input"}},
      // An embedding bag sums the rows that it looks up.
      {reduction, {"split_embedding", "embedding_bag", "_reduc", "_sum_", "argmax", "_arg_max_", "topk", "_top_k",
                   "_scan", "cumsum", "sort", "_pool_", "pooling", "_pool2d", "_pool3d", "_loss", "criterion",
                   "cross_entropy", "histogram"}},
      {copy, {"copy", "memcpy", "memset", "_fill_buffer", "transpose", "permute", "swap_dimension", "concat",
              "_gather", "_scatter", "_index_select", "_index_func", "embedding", "_pad_"}},
      {elementwise, {"elementwise", "pointwise", "_act_and_mul", "activation", "relu", "gelu", "silu", "swiglu",
                     "sigmoid", "dropout", "quant", "_cast_", "_fill_", "_clamp_", "axpy", "_scal_", "_scale_",
                     "_tensor_op_", "_op_tensor", "_adam", "_sgd_", "^_cupy_", "^_loop_"}},
  };
  // clang-format on
  return rules;
}

bool has_any(std::string_view text, const Words& words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Lower case, with `_` between words: `ns::RowSum` is `^_ns_row_sum_$`.
std::string to_snake_case(std::string_view name) {
  std::string text = "^_";
  text.reserve(name.size() + 16);
  char previous = 0;
  for (const char c : name) {
    const bool upper = c >= 'A' && c <= 'Z';
    const bool in_word = upper || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    const bool after_lower = previous >= 'a' && previous <= 'z';
    if ((!in_word || (upper && after_lower)) && text.back() != '_') text += '_';
    if (in_word) text += to_lower(c);
    previous = c;
  }
  return text += text.back() == '_' ? "$" : "_$";
}

/// CUTLASS, Composable Kernel and rocPRIM have one entry point for all their kernels.
bool is_named_by_arguments(std::string_view function) {
  return function == "Kernel" || function == "Kernel2" || function == "device_kernel" || function == "kentry" ||
         function == "trampoline_kernel";
}

/// Null if none matches.
const KernelRule* first_match(std::string_view name, std::span<const KernelRule> rules) {
  const KernelName kernel(name);
  // FBGEMM's namespace holds embedding and quantisation kernels, and would make GEMMs of them all.
  std::string function = replace_all(kernel.function, "fbgemm");
  if (is_named_by_arguments(kernel.unqualified())) function += kernel.arguments;
  const std::string subject = to_snake_case(function);
  std::string whole;
  for (const KernelRule& rule : rules) {
    if (!has_any(subject, rule.function)) continue;
    if (rule.with.empty()) return &rule;
    if (whole.empty()) whole = to_snake_case(kernel.function + kernel.arguments);
    if (has_any(whole, rule.with)) return &rule;
  }
  return nullptr;
}

/// These two take the whole name, in lower case.
Precision precision_in_name(std::string_view name) {
  if (has_any(name, {"e4m3", "e5m2", "fp8", "fp4", "int8", "_i8", "_s8_", "cgemm", "zgemm", "cf32", "float2"})) {
    return Precision::unknown;
  }
  if (has_any(name, {"tf32", "tfloat32"})) return Precision::tf32;
  // Tensile, which rocBLAS and hipBLASLt are built on, has a letter for the inputs, the output and the accumulator.
  if (has_any(name, {"bf16", "bfloat16", "nvjet_t", "_bbs_bh"})) return Precision::bf16;
  if (has_any(name, {"f16", "fp16", "half", "h884", "h1688", "h16816", "hgemm", "nvjet_h", "_hhs_bh"})) {
    return Precision::fp16;
  }
  // 16x8x8 is the tensor cores' instruction for TF32, where the name has no other type.
  if (has_any(name, {"s1688", "nvjet_s"})) return Precision::tf32;
  if (has_any(name, {"dgemm", "d884", "f64", "double"})) return Precision::fp64;
  return has_any(name, {"sgemm", "scudnn", "f32", "<float"}) ? Precision::fp32 : Precision::unknown;
}

bool runs_on_cuda_cores(std::string_view name) {
  return has_any(name, {"sgemm", "hgemm", "scudnn", "_ffma", "simt_", "dgrad_engine", "dgrad2d_alg1",
                        "wgrad_alg0_engine", "wgrad_alg1_engine", "convolve_common_engine"}) &&
         !has_any(name, {"tensorop", "wmma"});
}

}  // namespace

std::string_view name_of(Category category) { return category_names[static_cast<size_t>(category)]; }

std::optional<Category> category_named(std::string_view name) {
  const auto* found = std::ranges::find(category_names, name);
  if (found == category_names.end()) return std::nullopt;
  return static_cast<Category>(found - category_names.begin());
}

KernelTraits classify_kernel(std::string_view name) {
  const KernelRule* rule = first_match(name, kernel_rules());
  if (rule == nullptr) return {};
  KernelTraits traits{.category = rule->category, .converts_image_layout = rule->role == Role::converts_image_layout};
  if (rule->role == Role::multiplies) {
    std::string lower(name);
    for (char& c : lower) c = to_lower(c);
    traits.precision = precision_in_name(lower);
    traits.avoids_tensor_cores = traits.precision != Precision::fp64 && runs_on_cuda_cores(lower);
  }
  return traits;
}

bool is_communication_kernel(std::string_view name) {
  static const std::span<const KernelRule> deciding = [] {
    std::span<const KernelRule> rules = kernel_rules();
    while (rules.back().category != Category::communication) rules = rules.first(rules.size() - 1);
    return rules;
  }();
  const KernelRule* rule = first_match(name, deciding);
  return rule != nullptr && rule->category == Category::communication;
}

}  // namespace optally::report
