// A RecordFunction observer that sends every operator of every thread to the tracer.

#include <ATen/record_function.h>
#include <torch/csrc/autograd/function.h>

#include <array>
#include <cstring>
#include <string_view>

#include "cupti_tracer/pytorch_api.h"
#include "trace/capture/argument_kind.hpp"

namespace {

using optally::capture::ArgumentKind;

/// An operator's name and arguments as bytes. The tracer stores each distinct call once, and reports format it.
class EncodedCall {
 public:
  EncodedCall(std::string_view name, c10::ArrayRef<const c10::IValue> arguments) {
    add_bytes(name.data(), std::min(name.size(), longest_name));
    *end_++ = '\0';
    char* const without_arguments = end_;
    try {
      for (const c10::IValue& argument : arguments) add_argument(argument);
    } catch (const std::exception&) {
      // They do not fit, or a tensor subclass refuses to give its sizes.
      end_ = without_arguments;
    }
  }

  const char* data() const { return bytes_.data(); }
  size_t size() const { return end_ - bytes_.data(); }

 private:
  static constexpr size_t longest_name = 1024;
  /// As in torch.profiler, a longer list is left out.
  static constexpr size_t longest_list = 30;
  static constexpr size_t longest_number = 10;

  void add_argument(const c10::IValue& value) {
    require_room(0);
    if (value.isTensor()) return add_tensor(value.toTensor());
    if (value.isScalar()) return add_scalar(value);
    if (!value.isList()) return add_kind(ArgumentKind::other);
    const c10::ArrayRef<c10::IValue> items = value.toListRef();
    const bool is_short = items.size() <= longest_list;
    const bool has_scalars = !items.empty() && items[0].isScalar();
    // Most lists are of sizes, and asking for a list's type is slow.
    if (!has_scalars && value.isTensorList()) {
      add_kind(ArgumentKind::tensor_list);
      add_unsigned(is_short ? items.size() : 0);
      if (!is_short) return;
      for (const c10::IValue& item : items) add_tensor(item.toTensor());
    } else if (is_short && (has_scalars || items.empty())) {
      add_kind(ArgumentKind::scalar_list);
      add_unsigned(items.size());
      for (const c10::IValue& item : items) add_scalar(item);
    } else {
      add_kind(ArgumentKind::other);
    }
  }

  void add_tensor(const at::TensorBase& tensor) {
    if (!tensor.defined() || tensor.is_nested() || tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides()) {
      require_room(0);
      return add_kind(ArgumentKind::other);
    }
    const auto type = tensor.dtype().name();
    const c10::IntArrayRef sizes = tensor.sizes();
    require_room(type.size() + sizes.size() * longest_number);
    add_kind(ArgumentKind::tensor);
    add_unsigned(type.size());
    add_bytes(type.data(), type.size());
    add_unsigned(sizes.size());
    for (const int64_t size : sizes) add_signed(size);
  }

  void add_scalar(const c10::IValue& value) {
    require_room(0);
    if (value.isInt()) {
      add_kind(ArgumentKind::integer);
      add_signed(value.toInt());
    } else if (value.isDouble()) {
      add_kind(ArgumentKind::real);
      add_real(value.toDouble());
    } else if (value.isBool()) {
      add_kind(ArgumentKind::boolean);
      add_unsigned(value.toBool());
    } else if (value.isComplexDouble()) {
      add_kind(ArgumentKind::complex);
      add_real(value.toComplexDouble().real());
      add_real(value.toComplexDouble().imag());
    } else {
      add_kind(ArgumentKind::symbolic);
    }
  }

  /// Checks that there is room for a kind, two numbers and `more` bytes.
  void require_room(size_t more) const {
    if (size() + 1 + 2 * longest_number + more > bytes_.size()) throw std::length_error("too many arguments");
  }

  void add_kind(ArgumentKind kind) { *end_++ = static_cast<char>(kind); }

  void add_unsigned(uint64_t value) {
    char* out = end_;
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out = static_cast<char>(value);
    end_ = out + 1;
  }

  void add_signed(int64_t value) { add_unsigned(static_cast<uint64_t>(value) << 1 ^ (value < 0 ? ~uint64_t{0} : 0)); }

  void add_real(double value) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    add_unsigned(bits);
  }

  void add_bytes(const char* bytes, size_t size) {
    std::memcpy(end_, bytes, size);
    end_ += size;
  }

  std::array<char, OPTALLY_PYTORCH_CALL_BYTES> bytes_;
  char* end_ = bytes_.data();
};

/// A range that is not tied to one thread's stack: a `record_function`, a TorchScript function or a collective.
struct StartedRange final : at::ObserverContext {
  explicit StartedRange(uint64_t id) : id(id) {}
  uint64_t id;
};

/// An operator has no context, which would cost an allocation.
std::unique_ptr<at::ObserverContext> on_enter(const at::RecordFunction& function) {
  const at::RecordScope scope = function.scope();
  if (function.isAsync() || (scope != at::RecordScope::FUNCTION && scope != at::RecordScope::BACKWARD_FUNCTION)) {
    return std::make_unique<StartedRange>(optally_pytorch_start(function.name(), function.isAsync()));
  }
  const std::string_view name = function.name();
  uint64_t sequence = function.seqNr();
  uint64_t forward_thread = function.forwardThreadId();
  // The range around a backward function also sums its gradients. torch.profiler gives it the function's numbers too.
  constexpr std::string_view around_backward = "autograd::engine::evaluate_function: ";
  if (name.substr(0, around_backward.size()) == around_backward) {
    if (const auto node = torch::autograd::get_current_node()) {
      sequence = node->sequence_nr();
      forward_thread = node->thread_id();
    }
  }
  const EncodedCall call(name, function.inputs());
  // PyTorch's -1, for none, becomes 0.
  optally_pytorch_push_operator(call.data(), call.size(), sequence + 1, forward_thread);
  return nullptr;
}

void on_exit(const at::RecordFunction&, at::ObserverContext* context) {
  if (context != nullptr) {
    optally_pytorch_end(static_cast<StartedRange*>(context)->id);
  } else {
    optally_pytorch_pop(OPTALLY_PYTORCH_OPERATOR);
  }
}

at::CallbackHandle callback = 0;

}  // namespace

extern "C" [[gnu::visibility("default")]] void observe_operators() {
  callback = at::addGlobalCallback(at::RecordFunctionCallback(on_enter, on_exit).needsInputs(true));
}

/// The operators that are running still get their on_exit.
extern "C" [[gnu::visibility("default")]] void forget_operators() { at::removeCallback(callback); }
