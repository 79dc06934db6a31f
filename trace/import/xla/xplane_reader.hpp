// Decodes one plane of an XSpace, in place.
#pragma once

#include <map>

#include "trace/import/protobuf.hpp"
#include "trace/import/xla/xla_operators.hpp"

namespace optally::trace {

// The numbers of the fields that are read, from XLA's xplane.proto.
namespace space_field {
constexpr uint32_t plane = 1, error = 2, warning = 3, host_name = 4;
}
namespace plane_field {
constexpr uint32_t name = 2, line = 3, event_metadata = 4, stat_metadata = 5, stat = 6;
}
namespace line_field {
constexpr uint32_t id = 1, name = 2, timestamp_ns = 3, event = 4;
}
namespace event_field {
constexpr uint32_t metadata_id = 1, offset_ps = 2, duration_ps = 3, stat = 4, occurrences = 5;
}
namespace stat_field {
constexpr uint32_t metadata_id = 1, reference = 7;
}
/// Of both kinds of metadata.
namespace metadata_field {
constexpr uint32_t name = 2, stat = 5;
}
namespace map_field {
constexpr uint32_t key = 1, value = 2;
}

/// Writers number metadata from 1, so most of it is found without hashing. Any id is allowed.
template <class Entry>
class MetadataTable {
 public:
  Entry& operator[](uint64_t id) {
    if (id > 2 * count_++ + spare_ids) return sparse_[id];
    if (id >= dense_.size()) dense_.resize(id + 1);
    return dense_[id] ? *dense_[id] : dense_[id].emplace();
  }

  /// An empty entry if there is none.
  const Entry& find(uint64_t id) const {
    if (id < dense_.size() && dense_[id]) return *dense_[id];
    const auto found = sparse_.find(id);
    return found != sparse_.end() ? found->second : none_;
  }

 private:
  static constexpr uint64_t spare_ids = 256;

  std::vector<std::optional<Entry>> dense_;
  HashMap<uint64_t, Entry> sparse_;
  Entry none_;
  uint64_t count_ = 0;
};

/// A plane's events and stats name themselves by number, in tables that come after them.
class XPlane {
 public:
  std::string_view name;
  std::vector<std::string_view> lines;

  explicit XPlane(std::string_view message) {
    std::vector<std::string_view> event_metadata;
    each_field(message, [&](const ProtoField& field) {
      if (field.number == plane_field::name) name = field.bytes;
      if (field.number == plane_field::line) lines.push_back(field.bytes);
      if (field.number == plane_field::stat) stats_.push_back(field.bytes);
      if (field.number == plane_field::event_metadata) event_metadata.push_back(field.bytes);
      if (field.number != plane_field::stat_metadata) return;
      const std::string_view text = field_of(field_of(field.bytes, map_field::value).bytes, metadata_field::name).bytes;
      stat_types_[field_of(field.bytes, map_field::key).integer] = {text, xla_stat_named(text)};
    });
    for (const std::string_view entry : event_metadata) read_event_type(entry);
  }

  /// One of the plane's own stats. It is empty and 0 if there is none of this name.
  XlaValue stat(std::string_view wanted) const {
    for (const std::string_view message : stats_) {
      if (const Stat stat = read_stat(message); stat.type.name == wanted) return stat.value;
    }
    return {};
  }

  /// The metadata plane has each compiled program as a type of event.
  void add_programs(XlaOperators& operators) const {
    for (const auto& [program, hlo_proto] : programs_) operators.add_program(program, hlo_proto);
  }

  /// Nothing for an event that sums up several, and has no time.
  std::optional<XlaEvent> read_event(std::string_view message, Nanos line_start, XlaStats& stats) const {
    const EventType* type = &event_types_.find(0);
    int64_t offset = 0;
    int64_t duration = 0;
    bool is_sum = false;
    stats.clear();
    each_field(message, [&](const ProtoField& field) {
      if (field.number == event_field::stat && !type->cache.is_unread()) add_if_known(field.bytes, stats);
      if (field.number == event_field::metadata_id) type = &event_types_.find(field.integer);
      if (field.number == event_field::offset_ps) offset = field.integer;
      if (field.number == event_field::duration_ps) duration = field.integer;
      if (field.number == event_field::occurrences) is_sum = true;
    });
    if (is_sum) return std::nullopt;

    // Both ends are rounded alike, so that events stay nested.
    const Nanos start = line_start + offset / 1000;
    const Nanos end = duration < 0 ? start - 1 : start + duration / 1000 + (offset % 1000 + duration % 1000) / 1000;
    for (const auto& [stat, value] : type->stats) {
      if (!stats.has(stat)) stats.set(stat, value);
    }
    return XlaEvent{type->name, start, end, stats, type->cache};
  }

 private:
  struct StatType {
    std::string_view name;
    std::optional<XlaStat> known;
  };

  struct Stat {
    StatType type;
    XlaValue value;
  };

  struct EventType {
    std::string_view name;
    /// Those that all its events share.
    std::map<XlaStat, XlaValue> stats;
    mutable XlaNameCache cache;
  };

  const StatType& stat_type(int64_t id) const { return stat_types_.find(id); }

  Stat read_stat(std::string_view message) const {
    int64_t id = 0;
    ProtoField value;
    each_field(message, [&](const ProtoField& field) {
      if (field.number == stat_field::metadata_id) {
        id = field.integer;
      } else {
        value = field;
      }
    });
    // A text that comes often is stored once, as the name of a stat.
    if (value.number == stat_field::reference) return {stat_type(id), {stat_type(value.integer).name}};
    return {stat_type(id), {value.bytes, value.integer}};
  }

  void add_if_known(std::string_view message, XlaStats& stats) const {
    // Most stats are of no use, and writers put the id first.
    ProtoField first;
    if (ProtoReader(message).read(first) && first.number == stat_field::metadata_id && !stat_type(first.integer).known)
      return;
    if (const Stat stat = read_stat(message); stat.type.known) stats.set(*stat.type.known, stat.value);
  }

  void read_event_type(std::string_view entry) {
    EventType& type = event_types_[field_of(entry, map_field::key).integer];
    const std::string_view metadata = field_of(entry, map_field::value).bytes;
    type.name = field_of(metadata, metadata_field::name).bytes;
    each_field(metadata, [&](const ProtoField& field) {
      if (field.number != metadata_field::stat) return;
      const Stat stat = read_stat(field.bytes);
      if (stat.type.known) type.stats[*stat.type.known] = stat.value;
      if (stat.type.name == "Hlo Proto") programs_.emplace_back(type.name, stat.value.text);
    });
  }

  std::vector<std::string_view> stats_;
  MetadataTable<StatType> stat_types_;
  MetadataTable<EventType> event_types_;
  /// Each program's name, and its HloProto.
  std::vector<std::pair<std::string_view, std::string_view>> programs_;
};

}  // namespace optally::trace
