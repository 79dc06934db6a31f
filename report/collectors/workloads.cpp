#include "report/collectors/workloads.hpp"

#include <array>
#include <utility>

namespace optally::report {
namespace {

double or_unknown(std::optional<int64_t> number) { return number ? static_cast<double>(*number) : NAN; }

/// That of its first tensor of floats: indices and masks may come before it.
Precision dtype_of(const trace::OperatorFacts& facts) {
  for (const auto* tensors : {&facts.inputs, &facts.outputs}) {
    for (const trace::TensorFacts& tensor : *tensors) {
      if (const Precision dtype = precision_of_dtype(tensor.dtype); dtype != Precision::unknown) return dtype;
    }
  }
  return Precision::unknown;
}

/// The precision that the executor computes in. Only GEMMs, convolutions and attention compute in 16 bits. The other
/// operators store 16 bits and compute in fp32.
Precision arithmetic_of(const trace::OperatorFacts& facts, const trace::Catalog& catalog) {
  const Precision dtype = dtype_of(facts);
  const bool is_16_bit = dtype == Precision::fp16 || dtype == Precision::bf16;
  return is_16_bit && catalog.properties.contains("backend") && !is_matrix_work(facts.type) ? Precision::fp32 : dtype;
}

bool allows_tf32(const trace::Catalog& catalog) {
  const auto dtype = catalog.properties.find("dtype");
  return dtype != catalog.properties.end() && dtype->second == "tf32";
}

/// A copy whose direction the trace does not give may be one.
bool is_transfer(const trace::GpuRecord& record) {
  using enum trace::CopyKind;
  const bool within_device =
      record.copy == d_to_d || record.copy == d_to_a || record.copy == a_to_d || record.copy == a_to_a;
  return record.kind == trace::GpuKind::memcpy && !within_device;
}

}  // namespace

Workloads::Signature Workloads::describe(const WalkState& at, const OpenRange& range) {
  const OperatorInputs inputs(at.catalog.names[range.inputs]);
  const TextId tensors = range.op ? at.rows.intern(inputs.describe()) : TextId::empty;
  if (const trace::OperatorFacts* facts = range.op ? at.rows.facts(*range.op) : nullptr) {
    return {.cost = Cost{.flops = or_unknown(facts->flops), .dtype = arithmetic_of(*facts, at.catalog)},
            .inputs = tensors,
            .may_use_tf32 = allows_tf32(at.catalog) && is_matrix_work(facts->type),
            .declared = true,
            .bytes = or_unknown(facts->bytes)};
  }
  const std::string_view name = at.rows.text(range.info.name);
  return {.cost = cost_of(name, inputs), .traffic = traffic_of(name, inputs), .inputs = tensors};
}

Workloads::SignatureId Workloads::signature_of(const WalkState& at, const OpenRange& range) {
  const bool is_outermost = range.op.has_value();
  LastCall& last = last_calls_[range.info.id];
  if (last.signature && last.is_outermost == is_outermost && last.inputs == range.inputs) return *last.signature;
  const SignatureId id = signature_ids_.intern(range.info.id, is_outermost, range.inputs);
  if (index_of(id) == signatures_.size()) signatures_.push_back(describe(at, range));
  last = {id, is_outermost, range.inputs};
  return id;
}

void Workloads::on_range_begin(const WalkState& at, const OpenRange& range) {
  if (!range.in_scope || range.info.operator_type == TextId::empty) return;
  ThreadOperator& thread = threads_[at.thread];
  if (range.op) {
    thread.op = *range.op;
    thread.launches = thread.waited = thread.transfers = 0;
    thread.transferred_bytes = 0;
    thread.kernel_precision = Precision::unknown;
    thread.open.emplace_back(range.slot, signature_of(at, range), range.info.id);
    return;
  }
  // The operator around it may be on the thread that called backward().
  if (thread.open.empty()) return;
  const Signature& outermost = signatures_[index_of(thread.open.front().signature)];
  if ((!outermost.cost && !outermost.traffic) || outermost.declared) return;
  // The casts and copies inside a GEMM are no part of its cost.
  const bool is_matrix_call = outermost.cost.has_value();
  const SignatureId id = signature_of(at, range);
  const Signature& inner = signatures_[index_of(id)];
  if (is_matrix_call ? inner.cost.has_value() : inner.traffic.has_value()) {
    thread.open.emplace_back(range.slot, id, range.info.id);
  }
}

// Flattened, so that a call's Workload stays in registers.
[[gnu::flatten]] void Workloads::on_range_end(const WalkState& at, const EndedRange& ended) {
  if (ended.range.info.operator_type == TextId::empty) return;
  ThreadOperator& thread = threads_[at.thread];
  std::vector<CostedCall>& open = thread.open;
  // It need not be the last: rounded timestamps can make a range outlast the one around it.
  const auto call =
      std::find_if(open.rbegin(), open.rend(), [&](const CostedCall& other) { return other.slot == ended.range.slot; });
  if (call == open.rend()) return;

  open.erase(call.base(), open.end());
  CostedCall* const caller = open.size() > 1 ? &open[open.size() - 2] : nullptr;
  if (signatures_[index_of(open.back().signature)].traffic) {
    end_memory_bound_call(thread, caller, ended);
  } else {
    end_matrix_call(thread, caller, ended);
  }
  open.pop_back();
}

void Workloads::end_matrix_call(const ThreadOperator& thread, CostedCall* caller, const EndedRange& ended) {
  const CostedCall& call = thread.open.back();
  Signature& signature = signatures_[index_of(call.signature)];
  const bool inner_is_known = call.inner_cost && !std::isnan(call.inner_cost->flops);
  const Cost cost = inner_is_known ? *call.inner_cost : signature.cost.value_or(Cost());
  if (caller != nullptr) {
    const Cost before = caller->inner_cost.value_or(Cost{0, 0});
    caller->inner_cost = {before.flops + cost.flops, before.elements + cost.elements, cost.dtype};
    return;
  }

  static constexpr std::array<double, precision_count> element_bytes{NAN, 8, 4, 4, 2, 2};
  Precision of_kernels = thread.kernel_precision;
  if (thread.launches > 0 && of_kernels == Precision::unknown && signature.may_use_tf32) of_kernels = Precision::tf32;
  const bool rounded_to_tf32 = cost.dtype == Precision::fp32 && of_kernels == Precision::tf32;
  const Precision precision = cost.dtype == Precision::unknown || rounded_to_tf32 ? of_kernels : cost.dtype;
  const double bytes = signature.declared ? signature.bytes : cost.elements * element_bytes[index_of(precision)];
  add_call(thread, signature, precision, {.flops = cost.flops, .bytes = bytes}, ended);
}

void Workloads::end_memory_bound_call(const ThreadOperator& thread, CostedCall* caller, const EndedRange& ended) {
  const CostedCall& call = thread.open.back();
  Signature& signature = signatures_[index_of(call.signature)];
  const Traffic& traffic = *signature.traffic;
  double bytes = traffic.bytes;
  if (call.inner_bytes && (traffic.composite || call.called_itself)) bytes = call.launched ? NAN : *call.inner_bytes;
  if (caller != nullptr) {
    // Such as `aten::contiguous` of a tensor that already is.
    const bool did_nothing = traffic.composite && !call.inner_bytes && !call.launched;
    if (did_nothing) return;
    caller->inner_bytes = caller->inner_bytes.value_or(0) + bytes;
    caller->called_itself |= caller->range == call.range;
    return;
  }

  // Its rate is then that of the link, as in `copies`. With a cast as well, it is neither the link's nor the memory's.
  const bool transfers = thread.transfers > 0;
  if (transfers) bytes = thread.transfers == thread.launches ? thread.transferred_bytes : NAN;
  add_call(thread, signature, Precision::unknown,
           {.flops = NAN, .bytes = bytes, .memory_bound_calls = 1, .transfer_calls = transfers ? 1 : 0}, ended);
}

void Workloads::on_call(const WalkState&, const AttributedCall& call) {
  if (call.op == nullptr) return;
  threads_[call.op->thread].waited += length(std::max(call.idle_gap.first, call.op->start), call.idle_gap.last);
}

void Workloads::on_record(const WalkState& at, const AttributedRecord& work) {
  if (work.op == nullptr) return;
  ThreadOperator& thread = threads_[work.op->thread];
  ++thread.launches;
  thread.kernel_precision = std::max(thread.kernel_precision, at.rows.traits(work.activity).precision);
  if (!thread.open.empty()) thread.open.back().launched = true;
  if (is_transfer(work.record)) {
    ++thread.transfers;
    // A trace that gives no sizes leaves them 0.
    thread.transferred_bytes += work.record.bytes > 0 ? static_cast<double>(work.record.bytes) : NAN;
  }
}

void Workloads::add_call(const ThreadOperator& thread, Signature& signature, Precision precision, Workload work,
                         const EndedRange& ended) {
  const std::tuple key{thread.op, signature.inputs, precision, thread.launches > 0};
  work.calls = 1;
  work.launches = thread.launches;
  work.host = ended.host_time;
  work.gpu = ended.work.total;
  work.waited = thread.waited;
  cached_row(workloads, key, signature.last_row).merge(work);
}

}  // namespace optally::report
