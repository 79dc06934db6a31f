#include "cupti_tracer/process.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <set>

namespace optally::tracer {

constinit thread_local ThreadLog* current_thread_log = nullptr;

namespace {

constinit thread_local uint32_t cached_thread_id = 0;

// Exit handlers run in reverse order, so this is called again once CUPTI and CUDA have registered theirs.
void finish_at_exit() {
  std::atexit([] { guarded([] { session().finish(); }); });
}

class State final : public GpuListener {
 public:
  explicit State(std::optional<Injection> injection, State* parent)
      : session(std::move(injection), *this), inherited(parent) {}

  void register_exit_handler() override { finish_at_exit(); }
  void records_piling_up() override { session.poll_soon(); }
  void node_created(uint64_t node) override {
    thread_log().create_node(node);
    session.started_ranges().keep();
  }
  void node_cloned(uint64_t node, uint64_t original) override { thread_log().clone_node(node, original); }
  void profiler_switched(bool on) override { session.set_profiler(on); }

  Session session;
  std::mutex strings_mutex;
  std::set<std::string, std::less<>> strings;
  /// A forked child's handles still point into its parent's state.
  State* inherited;
};

pthread_key_t log_key;

State*& state();

// Any lock may be held by a thread that the child does not have, so the child starts afresh. Ranges that were open at
// the fork stay the parent's.
void start_afresh() {
  state()->session.abandon();
  current_thread_log = nullptr;
  cached_thread_id = 0;
  pthread_setspecific(log_key, nullptr);
  guarded([] { state() = new State(state()->session.injection(), state()); });
}

void end_thread(void* log) {
  current_thread_log = nullptr;
  guarded([&] { std::unique_ptr<ThreadLog>(static_cast<ThreadLog*>(log))->exit(); });
}

State*& state() {
  static State* current = [] {
    auto* const first = new State(Injection::from_environment(), nullptr);
    pthread_key_create(&log_key, end_thread);
    pthread_atfork(nullptr, nullptr, start_afresh);
    finish_at_exit();
    return first;
  }();
  return current;
}

}  // namespace

Session& session() { return state()->session; }

uint32_t thread_id() {
  if (cached_thread_id == 0) cached_thread_id = syscall(SYS_gettid);
  return cached_thread_id;
}

ThreadLog& create_thread_log() {
  const int program_errno = errno;
  session().open_injected();
  current_thread_log = new ThreadLog(session().journal(), session(), thread_id());
  pthread_setspecific(log_key, current_thread_log);
  errno = program_errno;
  return *current_thread_log;
}

const std::string* intern(std::string_view text) {
  const std::lock_guard lock(state()->strings_mutex);
  auto& strings = state()->strings;
  const auto place = strings.lower_bound(text);
  return place != strings.end() && *place == text ? &*place : &*strings.emplace_hint(place, text);
}

}  // namespace optally::tracer
