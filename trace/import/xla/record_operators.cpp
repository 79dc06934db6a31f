#include "trace/import/xla/record_operators.hpp"

#include <fmt/format.h>

namespace optally::trace {

void split_command_buffers(std::deque<XlaRecord>& records, XlaOperators& operators, Catalog& catalog) {
  HashMap<std::pair<XlaOperatorId, NameId>, XlaOperatorId> fusions;
  HashSet<std::pair<uint64_t, XlaOperatorId>> launched;
  uint64_t left = 0;
  for (auto& [record, op, scope] : records) {
    if (!operators[op].is_hlo() || !operators[op].name.starts_with("command_buffer")) continue;
    const auto [entry, added] = fusions.try_emplace({op, record.name});
    if (added) entry->second = operators.fusion_in(op, catalog.names[record.name]);
    if (entry->second == 0) {
      ++left;
      continue;
    }
    op = entry->second;
    // Equal fusions are compiled once, to a kernel with the name of the first.
    if (!launched.emplace(record.correlation, op).second) operators[op].is_shared = true;
  }
  if (left == 0) return;
  add_once(catalog.losses.notes,
           fmt::format("XLA ran {} GPU record{} in command buffers, which hide their operators. Profile with "
                       "XLA_FLAGS=--xla_gpu_enable_command_buffer= to see them.",
                       left, left == 1 ? "" : "s"));
}

XlaLaunches find_launches(std::deque<XlaRecord>& records, const XlaOperators& operators, Catalog& catalog) {
  XlaLaunches launches;
  launches.reserve(records.size());
  for (const auto& [record, op, scope] : records) {
    XlaLaunch& launch = launches.try_emplace(record.correlation, op, record.name, scope).first->second;
    if (launch.op != op) launch.op = 0;
  }
  launches.erase(0);

  HashMap<std::tuple<uint32_t, NameId, NameId>, uint32_t> indexes;
  const auto inside = [&](uint32_t parent, ImpliedRange range) {
    const auto [entry, added] = indexes.try_emplace({parent, range.name, range.domain}, catalog.captured.size());
    if (added) catalog.captured.push_back({parent, range.name, range.domain});
    return entry->second;
  };
  for (auto& [record, op, scope] : records) {
    if (op == 0 || record.correlation == 0 || launches[record.correlation].op != 0) continue;
    for (const ImpliedRange range : operators[op].implied) record.captured = inside(record.captured, range);
    record.captured = inside(record.captured, {operators[op].range});
  }
  return launches;
}

}  // namespace optally::trace
