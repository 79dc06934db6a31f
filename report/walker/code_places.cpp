#include "report/walker/code_places.hpp"

#include <algorithm>
#include <ranges>

namespace optally::report {
namespace {

/// More autograd nodes than a training step has.
constexpr uint32_t remembered_operators = 1 << 18;
/// Deeper modules count as the one at this depth, which keeps paths short.
constexpr uint32_t deepest_module = 64;

}  // namespace

CodePlaces::Frame CodePlaces::next_frame(uint32_t thread, Key key) const {
  Frame frame = threads_[thread].open.empty() ? Frame() : threads_[thread].open.back();
  frame.key = key;
  return frame;
}

ModuleId CodePlaces::resolve_module(ModuleId parent, const RangeInfo& range, bool recomputed) {
  if (!recomputed) {
    if (const auto known = modules_.find({parent, range.id}); known != modules_.end()) return known->second;
  }
  const std::string_view name = rows_.text(range.name);
  const size_t colon = name.find(": ");
  const TextId type = colon == std::string_view::npos ? TextId::empty : rows_.intern(name.substr(0, colon));
  const TextId label = colon == std::string_view::npos ? range.name : rows_.intern(name.substr(colon + 2));
  if (const auto forward = by_name_.find(label); recomputed && forward != by_name_.end()) return forward->second;
  if (depths_[parent] == deepest_module) return parent;

  const ModuleId module = rows_.modules.intern(parent, label, type);
  const uint32_t depth = depths_[parent] + 1;
  depths_[module] = depth;
  modules_[{parent, range.id}] = module;
  // PyTorch's profiler labels an instance, and our recorder gives the path where no module is open.
  by_name_.try_emplace(label, module);
  by_name_[rows_.intern(rows_.path(module))] = module;
  return module;
}

void CodePlaces::begin_code(uint32_t thread, Key key, const RangeInfo& range) {
  Frame frame = next_frame(thread, key);
  CodePlace& place = frame.place;
  if (range.is_line) {
    frame.own_line = rows_.lines.intern(range.name);
    if (place.pass != CodePass::backward || !is_path(place.forward_path)) place.line = frame.own_line;
  } else {
    const bool recomputed = std::exchange(frame.in_backward_function, false);
    place.module = resolve_module(recomputed ? ModuleId::none : place.module, range, recomputed);
    if (recomputed) place.pass = CodePass::recompute;
    if (recomputed && frame.own_line != LineId::none) place.line = frame.own_line;
    // An optimiser that is given a closure runs the model inside its own range.
    if (place.pass == CodePass::update) place.pass = CodePass::forward;
  }
  threads_[thread].open.push_back(frame);
}

bool CodePlaces::begin_linked_range(uint32_t thread, Key key, const RangeInfo& range, PathId path,
                                    trace::AutogradLink link) {
  Frame frame = next_frame(thread, key);
  CodePlace& place = frame.place;
  const CodePass pass_around = place.pass;
  const bool is_backward_function =
      link.forward_thread != 0 || (range.pass == trace::Pass::backward && !range.in_graph && !range.marks_pass);

  if (is_backward_function) {
    if (const CodePlace* forward = link.sequence != 0 ? find_forward(thread, link) : nullptr) {
      place = *forward;
    } else if (pass_around != CodePass::backward) {
      // Such as the accumulation of gradients. It is in no module, and on the line that called backward().
      const std::optional<uint32_t> caller = autograd_.caller_of(thread);
      place = {.line = caller ? this->place(*caller).line : frame.own_line};
    }
    place.pass = CodePass::backward;
    frame.in_backward_function = true;
    // What it recomputes is not on the line that called backward(), even where that is on the same thread.
    frame.own_line = place.line;
  } else if (range.pass == trace::Pass::backward) {
    place.pass = CodePass::backward;
  } else if (range.pass == trace::Pass::update) {
    place.pass = CodePass::update;
  } else if (link.sequence != 0) {
    // Operators have sequence numbers only while gradients are recorded, which a backward function turns off.
    if (pass_around == CodePass::backward) place.pass = CodePass::recompute;
    ThreadPlaces& own = threads_[thread];
    if (own.operators.empty()) forward_threads_[catalog_.threads[thread].process].push_back(thread);
    // Operators that create no node leave the number to the next, so the last to carry it is the one.
    own.operators[link.sequence % remembered_operators] = {link.sequence, {place.module, place.line, place.pass, path}};
  }

  if (!is_backward_function && place.pass == pass_around) return false;
  threads_[thread].open.push_back(frame);
  return true;
}

/// Threads number their nodes apart, and the trace does not say which thread PyTorch's id stands for. That is learnt
/// from the first backward function that only one thread can have made.
const CodePlace* CodePlaces::find_forward(uint32_t thread, trace::AutogradLink link) {
  ThreadPlaces* only_thread = nullptr;
  const CodePlace* only_place = nullptr;
  size_t candidates = 0;
  for (const uint32_t other : forward_threads_[catalog_.threads[thread].process]) {
    ThreadPlaces& places = threads_[other];
    const auto found = places.operators.find(link.sequence % remembered_operators);
    const bool has_it = found != places.operators.end() && found->second.sequence == link.sequence;
    if (link.forward_thread != 0 && places.pytorch_id == link.forward_thread)
      return has_it ? &found->second.place : nullptr;
    if (!has_it || (link.forward_thread != 0 && places.pytorch_id != 0)) continue;
    only_thread = &places;
    only_place = &found->second.place;
    ++candidates;
  }
  if (candidates != 1) return nullptr;
  if (link.forward_thread != 0) only_thread->pytorch_id = link.forward_thread;
  return only_place;
}

void CodePlaces::end(uint32_t thread, Key key) {
  // It need not be the last: rounded timestamps can make a range outlast the one around it.
  std::vector<Frame>& open = threads_[thread].open;
  open.erase(std::ranges::find(std::views::reverse(open), key, &Frame::key).base() - 1);
}

}  // namespace optally::report
