#include "cupti_tracer/name_table.hpp"

#include <algorithm>
#include <bit>

namespace optally::tracer {
namespace {

size_t footprint(const Name& name) { return name.text.size() + 2 * sizeof name + 4 * sizeof(void*); }

}  // namespace

Name& NameTable::add(Domain domain, std::string_view text) {
  if (4 * (names_.size() + 1) > slots_.size()) rebuild(2 * slots_.size());
  Name& name = *names_.emplace_back(std::make_unique<Name>(std::string(text), domain));
  name.hash = hash_of(domain, text);
  name.number = names_.size() - 1;
  bytes_ += footprint(name);
  insert(name);
  return name;
}

void NameTable::forget_unused() {
  std::erase_if(names_, [](const auto& name) { return !name->in_use; });
  std::ranges::fill(by_address_, nullptr);
  bytes_ = 0;
  for (uint32_t number = 0; const auto& name : names_) {
    name->number = number++;
    name->defined = 0;
    name->in_use = false;
    bytes_ += footprint(*name);
  }
  kept_bytes_ = bytes_;
  std::ranges::fill(slots_, nullptr);
  for (const auto& name : names_) insert(*name);
}

void NameTable::insert(Name& name) {
  size_t slot = name.hash;
  while (slots_[slot & mask_] != nullptr) ++slot;
  slots_[slot & mask_] = &name;
}

void NameTable::rebuild(size_t slots) {
  // Both are allocated before either is replaced, in case that fails.
  std::vector<Name*> by_address(slots);
  slots_ = std::vector<Name*>(slots);
  by_address_ = std::move(by_address);
  address_shift_ = 64 - std::countr_zero(slots);
  mask_ = slots_.size() - 1;
  for (const auto& name : names_) insert(*name);
}

}  // namespace optally::tracer
