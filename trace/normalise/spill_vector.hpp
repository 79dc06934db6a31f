#pragma once

#include <compare>
#include <iterator>
#include <new>
#include <type_traits>
#include <utility>

#include "trace/normalise/spill_store.hpp"

namespace optally::trace {

/// An array of plain values that may be larger than memory: use it for anything that an importer keeps for each event.
/// It is quick wherever accesses are near recent ones, and takes microseconds elsewhere. As with std::vector,
/// push_back() invalidates references. It must not outlive its store, and even reads need one thread at a time.
template <class Value>
class SpillVector {
  static_assert(std::is_trivially_copyable_v<Value>);

  template <class Element>
  class Iterator;

 public:
  explicit SpillVector(SpillStore& store) : store_(&store) {}
  SpillVector(SpillStore& store, size_t size, const Value& value) : store_(&store) { resize(size, value); }
  SpillVector(SpillVector&& other) noexcept
      : store_(other.store_), blocks_(std::move(other.blocks_)), size_(std::exchange(other.size_, 0)) {}
  SpillVector& operator=(SpillVector&& other) noexcept {
    std::swap(store_, other.store_);
    std::swap(blocks_, other.blocks_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~SpillVector() { store_->release(blocks_); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  Value& operator[](size_t index) { return *address_of(index); }
  const Value& operator[](size_t index) const { return *address_of(index); }
  const Value& front() const { return (*this)[0]; }
  Value& back() { return (*this)[size_ - 1]; }
  const Value& back() const { return (*this)[size_ - 1]; }

  /// Asks the processor for a value that will soon be read. Any index is allowed.
  void prefetch(size_t index) const {
    if (index >= size_) return;
    // Not address_of(), which would count the block as used. A prefetch brings no page in.
    const char* const value = blocks_[index / per_block].bytes + index % per_block * sizeof(Value);
    __builtin_prefetch(value);
    __builtin_prefetch(value + sizeof(Value) - 1);
  }

  Iterator<Value> begin() { return {this, 0}; }
  Iterator<Value> end() { return {this, size_}; }
  Iterator<const Value> begin() const { return {this, 0}; }
  Iterator<const Value> end() const { return {this, size_}; }

  void push_back(const Value& value) {
    if (size_ == blocks_.size() * per_block) store_->grow(blocks_);
    new (address_of(size_++)) Value(value);
  }

  void resize(size_t size, const Value& value = {}) {
    while (size_ < size) push_back(value);
    size_ = size;
  }

 private:
  static constexpr size_t per_block = SpillStore::block_bytes / sizeof(Value);

  Value* address_of(size_t index) const {
    return reinterpret_cast<Value*>(store_->use(blocks_[index / per_block])) + index % per_block;
  }

  SpillStore* store_;
  mutable std::vector<SpillStore::Block> blocks_;
  size_t size_ = 0;
};

template <class Value>
template <class Element>
class SpillVector<Value>::Iterator {
 public:
  using value_type = Value;
  using difference_type = ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;

  Iterator() = default;
  Iterator(const SpillVector* values, size_t index) : values_(values), index_(index) {}

  Element& operator*() const { return *operator->(); }
  Element* operator->() const { return values_->address_of(index_); }
  Element& operator[](ptrdiff_t steps) const { return *(*this + steps); }

  Iterator& operator+=(ptrdiff_t steps) {
    index_ += steps;
    return *this;
  }
  Iterator& operator-=(ptrdiff_t steps) { return *this += -steps; }
  Iterator& operator++() { return *this += 1; }
  Iterator& operator--() { return *this -= 1; }
  Iterator operator++(int) { return {values_, index_++}; }
  Iterator operator--(int) { return {values_, index_--}; }

  friend Iterator operator+(Iterator from, ptrdiff_t steps) { return from += steps; }
  friend Iterator operator+(ptrdiff_t steps, Iterator from) { return from += steps; }
  friend Iterator operator-(Iterator from, ptrdiff_t steps) { return from -= steps; }
  friend ptrdiff_t operator-(Iterator to, Iterator from) { return static_cast<ptrdiff_t>(to.index_ - from.index_); }
  bool operator==(const Iterator& other) const { return index_ == other.index_; }
  auto operator<=>(const Iterator& other) const { return index_ <=> other.index_; }

 private:
  const SpillVector* values_ = nullptr;
  size_t index_ = 0;
};

}  // namespace optally::trace
