#include "python/native/job.hpp"

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <unistd.h>

#include <future>

#include "report/text/safe_text.hpp"

namespace optally::python {

namespace nb = nanobind;

namespace {

auto take_gil_or_wait_for_exit(auto take) try { return take(); } catch (const abi::__forced_unwind&) {
  for (;;) pause();
}

/// Runs `after` also if `work` throws. A destructor could not, since it must not be unwound.
void run_then(const std::function<void()>& work, auto after) {
  std::exception_ptr failure;
  try {
    take_gil_or_wait_for_exit(std::cref(work));
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  take_gil_or_wait_for_exit(after);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void without_gil(const std::function<void()>& work) {
  PyThreadState* const state = PyEval_SaveThread();
  run_then(work, [state] { PyEval_RestoreThread(state); });
}

void with_gil(const std::function<void()>& work) {
  const PyGILState_STATE state = PyGILState_Ensure();
  run_then(work, [state] { PyGILState_Release(state); });
}

void Job::check() const {
  if (cancelled_) throw Cancelled();
}

void Job::set_progress(std::string_view name, double share) {
  check();
  const std::scoped_lock lock(mutex_);
  name_ = name;
  share_ = share;
}

void Job::warn(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  warnings_.emplace_back(text);
}

report::Options Job::watch(report::Options options) {
  options.progress = std::bind_front(&Job::set_progress, this);
  options.warn = std::bind_front(&Job::warn, this);
  return options;
}

void Job::poll() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  constexpr std::chrono::milliseconds short_work{400};
  if (std::chrono::steady_clock::now() - began_ < short_work) return;
  std::unique_lock lock(mutex_);
  const std::string name = report::printable(name_);
  const double share = share_;
  lock.unlock();
  shown_ = true;
  nb::module_::import_("optally._messages").attr("show_progress")(name, share);
}

void Job::hide_progress() {
  if (std::exchange(shown_, false)) nb::module_::import_("optally._messages").attr("hide_progress")();
}

void Job::issue_warnings() {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> warnings = std::exchange(warnings_, {});
  lock.unlock();
  for (const std::string& text : warnings) {
    nb::module_::import_("optally._messages").attr("warn")(report::printable(text));
  }
}

void run_job(const std::function<void(Job&)>& work) {
  Job job;
  std::future<void> done = std::async(std::launch::async, work, std::ref(job));
  const auto has_ended = [&] {
    bool ended = false;
    without_gil([&] { ended = done.wait_for(Job::poll_period) == std::future_status::ready; });
    return ended;
  };
  try {
    while (!has_ended()) job.poll();
  } catch (const nb::python_error&) {
    job.cancel();
    while (!has_ended()) continue;
    job.hide_progress();
    throw;
  }
  job.hide_progress();
  job.issue_warnings();
  done.get();
}

}  // namespace optally::python
