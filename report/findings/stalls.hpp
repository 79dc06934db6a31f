#pragma once

#include "report/analysis/open_ranges.hpp"

namespace optally::report {

/// Finds out what the GPUs waited for, and adds it to Profile::symptoms.
///
/// A call comes with the times of its work, so at each moment of the host it is known when a GPU will have run out of
/// all that was launched. From then to the next launch it is idle, and whatever the host does meanwhile is to blame.
class Stalls {
 public:
  Stalls(const trace::Catalog& catalog, OpenRanges& ranges, Profile& profile);

  /// Comes before any event of a new thread.
  void meet_threads() { threads_.resize(catalog_.threads.size()); }

  /// Takes a range or a call when it is over.
  void suspect(uint32_t thread, trace::NameId name, Nanos start, Nanos end) {
    if (threads_[thread].device == none) return;
    Device& device = devices_[threads_[thread].device];
    if (end <= device.busy_until) return;
    // The innermost is the best answer, unless what is around it explains much more.
    const Nanos idle = end - std::max(start, device.busy_until);
    if (idle > device.suspect.idle * (start <= device.suspect.start ? 2 : 1)) device.suspect = {name, start, idle};
  }

  /// `api` is its row in Profile::api, and `site` names its operator or range, or is 0.
  /// Returns the gap in the GPU's work that the call's first record ended.
  Extent call(uint32_t thread, uint32_t api, const trace::Call& call, std::span<const trace::GpuRecord> records,
              trace::NameId site);

  /// Takes work that is not known to have waited for the host, or is out of scope.
  void pass_over(const trace::GpuRecord& record);

  /// Takes the start of a phase that is reported after one that is not. Earlier idle time is none of its business.
  void enter_scope(Nanos now);

  /// Takes each begin and end of an iteration.
  void cross_iteration(uint32_t process) { ++crossings_[process]; }

  void finish();

 private:
  enum class Role : uint8_t { other, waits, copies_and_waits, allocates, frees };

  struct Suspect {
    trace::NameId name = 0;
    Nanos start = 0;
    Nanos idle = 0;
  };

  struct Device {
    /// Before its first work a GPU is not idle: the program is starting.
    bool started = false;
    Nanos busy_until = INT64_MAX;
    Nanos starved = 0;
    Suspect suspect;
    /// The latest launches.
    Symptom stretch;
  };

  struct Thread {
    /// The one that it last launched on.
    uint32_t device = none;
    /// How far ahead of the GPU it would be, had it not waited in `wait_site`; `wait_crossings` dates that.
    Nanos lost_lead = 0;
    trace::NameId wait_site = 0;
    int64_t wait_crossings = 0;
    bool wait_counted = false;
    /// A loop shows as rounds of allocating, launching and freeing.
    int64_t rounds = 0;
    bool launched = false;
    bool freed = false;
    /// In a loop and since the last launch. They count once another follows, unlike those of a program that is ending.
    Symptom allocations;
    trace::NameId allocator = 0;
  };

  [[gnu::cold]] void add_role();
  void add(Sign sign, trace::NameId site, const Symptom& symptom);
  int64_t crossings(uint32_t thread) const { return crossings_[catalog_.threads[thread].process]; }
  void wait(uint32_t thread, const trace::Call& call, trace::NameId site);
  void allocate(uint32_t thread, Role role, const trace::Call& call, trace::NameId name);
  void explain(uint32_t thread, Extent gap, Nanos work, trace::NameId site);
  void end_stretch(Device& device);

  const trace::Catalog& catalog_;
  OpenRanges& ranges_;
  Profile& profile_;
  std::vector<Device> devices_;
  std::vector<Thread> threads_;
  /// By process.
  std::vector<int64_t> crossings_;
  /// By row of Profile::api.
  std::vector<Role> roles_;
};

}  // namespace optally::report
