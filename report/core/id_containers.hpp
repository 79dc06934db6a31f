#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "trace/hash_map.hpp"

namespace optally::report {

template <class Id>
constexpr size_t index_of(Id id) {
  return static_cast<size_t>(id);
}

/// The first `count` ids, in order.
template <class Id>
std::vector<Id> ids_below(size_t count) {
  std::vector<Id> ids(count);
  for (size_t index = 0; index < count; ++index) ids[index] = static_cast<Id>(index);
  return ids;
}

/// A value for every id. One that has not been written is `Value{}`.
template <class Id, class Value>
class IdVector {
 public:
  /// An id beyond those written so far invalidates references to the others.
  Value& operator[](Id id) {
    if (index_of(id) >= size_) [[unlikely]] {
      grow_to(index_of(id) + 1);
    }
    return values_[index_of(id)];
  }

  const Value& operator[](Id id) const {
    static const Value unwritten{};
    return index_of(id) < size_ ? values_[index_of(id)] : unwritten;
  }

  /// Up to the highest that has been written.
  std::vector<Id> ids() const { return ids_below<Id>(size_); }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  [[gnu::noinline]] void grow_to(size_t size) {
    values_.resize(size);
    size_ = size;
  }

  std::vector<Value> values_;
  /// That of `values_`, without the division that finding it takes on every event.
  size_t size_ = 0;
};

/// Rows by the ids and other small values that tell them apart, in the order in which they were added.
template <class Row, class... Key>
using RowMap = trace::HashMap<std::tuple<Key...>, Row>;

/// `rows[key]`, without hashing if that is the row at `last`. It leaves the row's position there for the next call.
template <class Rows>
Rows::mapped_type& cached_row(Rows& rows, const typename Rows::key_type& key, std::optional<uint32_t>& last) {
  if (!last || rows.begin()[*last].first != key) {
    const auto found = rows.try_emplace(key).first;
    last = found - rows.begin();
  }
  return rows.begin()[*last].second;
}

/// `rows[key]`, for keys that come in the same order again and again, as the operators of a step do. It first tries the
/// row after the one at `last`, which is likely to be in the cache too.
template <class Rows>
Rows::mapped_type& next_row(Rows& rows, const typename Rows::key_type& key, std::optional<uint32_t>& last) {
  if (last && *last + 1 < rows.size() && rows.begin()[*last].first != key) ++*last;
  return cached_row(rows, key, last);
}

/// Gives each distinct key an id.
template <class Id, class... Key>
class Interner {
 public:
  Id intern(Key... key) {
    if (const std::optional<Id> known = find(key...)) return *known;
    keys_.emplace(key...);
    return static_cast<Id>(keys_.size() - 1);
  }

  std::optional<Id> find(Key... key) const {
    const auto found = keys_.find({key...});
    if (found == keys_.end()) return std::nullopt;
    return static_cast<Id>(found - keys_.begin());
  }

  const std::tuple<Key...>& operator[](Id id) const { return keys_.values()[index_of(id)]; }

  size_t size() const { return keys_.size(); }
  std::vector<Id> ids() const { return ids_below<Id>(size()); }

 private:
  trace::HashSet<std::tuple<Key...>> keys_;
};

}  // namespace optally::report
