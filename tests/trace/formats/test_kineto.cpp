#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "tests/support/scratch.hpp"
#include "tests/trace/formats/transcript.hpp"
#include "trace/import/open.hpp"

using namespace optally::test;
using namespace optally::trace;
using Catch::Matchers::ContainsSubstring;

namespace {

std::string event(std::string_view category, std::string_view name, std::string_view ts, std::string_view dur,
                  std::string_view arguments = "", int tid = 1) {
  return fmt::format(
      R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 1, "tid": {}, "ts": {}, "dur": {}, "args": {{{}}}}})", category,
      name, tid, ts, dur, arguments);
}

std::unique_ptr<Source> open_text(std::string_view text) { return open_trace(Scratch().write("trace", text)); }

std::unique_ptr<Source> open_events(const Lines& events, std::string_view after = "") {
  return open_text(fmt::format(R"({{"schemaVersion": 1, "traceEvents": [{}]{}}})", fmt::join(events, ",\n"), after));
}

std::vector<GpuRecord> records(Source& source) {
  std::vector<GpuRecord> all;
  source.read([&](const Batch& batch) { all.insert(all.end(), batch.records.begin(), batch.records.end()); });
  return all;
}

}  // namespace

TEST_CASE("times keep their nanoseconds in every spelling") {
  const auto start = [](std::string_view ts, std::string_view after = "") {
    return records(*open_events({event("kernel", "k", ts, "1")}, after)).at(0).start;
  };
  CHECK(start("1712195495505582.988") == 1712195495505582988);
  CHECK(start("1623142623529248") == 1623142623529248000);
  CHECK(start("10.0") == 10000);
  CHECK(start("10.5 ") == 10500);
  CHECK(start("1419247333400.9189453") == 1419247333400919);
  CHECK(start("-0.25") == -250);
  CHECK(start("1.25e3") == 1250000);
  CHECK(start("\"7.001\"") == 7001);
  CHECK(start("2.5", R"(, "baseTimeNanoseconds": 1711964646000000000)") == 1711964646000002500);
  CHECK_THROWS_WITH(start("1e30"), ContainsSubstring("not a usable time"));
  CHECK_THROWS_WITH(start("null"), ContainsSubstring("at byte 37"));
}

TEST_CASE("ties nest by length, then by external id") {
  const auto source = open_events({
      event("cpu_op", "inner", "10", "5", R"("External id": 2)"),
      event("cuda_runtime", "asLong", "10", "5"),
      event("cpu_op", "outer", "10", "5", R"("External id": 1)"),
      event("cuda_runtime", "after", "15", "1"),
      event("cpu_op", "a", "20", "5"),
      event("cuda_runtime", "instant", "25", "0"),
      event("cpu_op", "b", "30", "0"),
      event("cuda_runtime", "longer", "30", "2"),
  });
  CHECK(outline(*source) == "(outer (inner asLong[] ) ) after[] (a instant[] ) longer[] (b )");
}

TEST_CASE("records join calls by correlation alone") {
  const auto source = open_events({
      event("kernel", "early", "8", "1", R"("correlation": 1, "External id": 99)"),
      event("cuda_driver", "cuLaunchKernel", "11", "1", R"("correlation": 1)"),
      event("cuda_runtime", "cudaLaunchKernel", "10", "3", R"("correlation": 1)"),
      event("cuda_runtime", "cudaGraphLaunch", "20", "1", R"("correlation": 2)"),
      event("kernel", "a", "21", "1", R"("correlation": 2)"),
      event("kernel", "b", "22", "1", R"("correlation": 2)"),
      event("kernel", "lost", "25", "1", R"("correlation": 3)"),
      event("cuda_runtime", "reused", "30", "1", R"("correlation": 2)"),
      event("kernel", "c", "32", "1", R"("correlation": 2)"),
      event("gpu_user_annotation", "not work", "21", "9", R"("correlation": 2)"),
      event("cuda_sync", "not work", "21", "9", R"("correlation": 2)"),
      event("python_function", "not a range", "1", "99"),
  });
  CHECK(outline(*source) == "cudaLaunchKernel[early] cudaGraphLaunch[a b] ?lost reused[c]");
}

TEST_CASE("a driver call inside a runtime call is no call of its own, whatever its correlation id") {
  const auto source = open_events({
      event("cuda_driver", "sameId", "11", "8", R"("correlation": 1)"),
      event("cuda_runtime", "first", "10", "10", R"("correlation": 1)"),
      event("kernel", "a", "50", "1", R"("correlation": 1)"),
      event("cuda_runtime", "second", "20", "10", R"("correlation": 3)"),
      event("cuda_driver", "asLong", "20", "10", R"("correlation": 2)"),
      event("cuda_driver", "otherId", "25", "1", R"("correlation": 4)"),
      event("kernel", "b", "51", "1", R"("correlation": 2)"),
      event("kernel", "c", "52", "1", R"("correlation": 4)"),
      event("cuda_driver", "otherThread", "26", "1", R"("correlation": 5)", 2),
      event("cuda_driver", "justAfter", "30", "0", R"("correlation": 6)"),
      event("cuda_driver", "direct", "40", "1", R"("correlation": 7)"),
      event("kernel", "d", "53", "1", R"("correlation": 7)"),
  });
  CHECK(outline(*source) == "first[a] second[b c] otherThread[] justAfter[] direct[d]");
  CHECK(records(*source).at(1).correlation == 3);
  CHECK(source->catalog().losses.ignored_events == 0);
}

TEST_CASE("events of unread categories and phases are counted once, and arrows and metadata are not") {
  const Lines round{event("cpu_op", "read", "1", "1"),
                    event("python_function", "ignored", "1", "1"),
                    R"({"cat": "cpu_op", "ph": "N", "ts": 1})",
                    R"({"ph": "C", "name": "ignored", "ts": 1})",
                    R"({"ph": "i", "name": "ignored", "ts": 1, "args": {"list": [{"ph": "C"}, {"ph": "C"}]}})",
                    R"({"cat": "ac2g", "ph": "s", "id": 1, "ts": 1})",
                    R"({"ph": "f", "cat": "fwdbwd", "id": 1, "ts": 1})",
                    R"({"ph": "M", "name": "process_labels"})"};
  Lines events;
  // Enough for several chunks.
  for (int count = 0; count < 3000; ++count) events.insert(events.end(), round.begin(), round.end());
  CHECK(open_events(events)->catalog().losses.ignored_events == 4 * 3000);
}

TEST_CASE("only a top-level member makes a trace an export") {
  const std::string events = R"("traceEvents": [)" + event("cpu_op", "a", "1", "1") + "]";
  CHECK(outline(*open_text(R"({"user": {"optally": 1}, "note": "\"optally\":", )" + events + "}")) == "(a )");
  CHECK_THROWS_WITH(open_text("{" + events + R"(, "optally": {}})"), ContainsSubstring("must come once, before"));
}

TEST_CASE("a folder's traces are told from its other files") {
  const Scratch scratch;
  const auto is_trace = [&](std::string_view text) { return looks_like_trace(scratch.write("file", text)); };
  CHECK(is_trace(R"({"traceEvents": []})"));
  CHECK(is_trace(R"({"optally": {"version")"));
  CHECK(is_trace("\x89optally"));
  CHECK(is_trace("SQLite format 3"));
  CHECK_FALSE(is_trace(R"({"learning_rate": 0.1})"));
  CHECK(is_trace("NVIDIA Tegra Profiler Report"));
  CHECK_FALSE(is_trace(""));
}

TEST_CASE("records without usable times are kept as untimed") {
  const auto all = records(*open_events({event("kernel", "k", "0", "0"), event("kernel", "k", "0", "1712195495505582"),
                                         event("kernel", "k", "5", "-5"), event("kernel", "k", "0", "4")}));
  REQUIRE(all.size() == 4);
  CHECK(std::ranges::count(all, true, &GpuRecord::timed) == 1);
}

TEST_CASE("what PyTorch fails to escape comes through as bytes") {
  const auto source = open_events({event("cpu_op", "new\nline \xFF\\u00e9", "1", "1", R"("bandwidth": inf)")});
  CHECK(outline(*source) == "(new\nline \xFF\xC3\xA9 )");
}

TEST_CASE("a trace reads the same wherever its chunks are cut") {
  // Each of these looks like the gap between two events, or makes a chunk go the slow way.
  const Lines traps{R"("list": [{"ph": "X", "cat": "cpu_op", "ts": 1, "dur": 1}, {"name": "x"}, {}])",
                    R"("text": "}, {\"ph\": }, {")", "\"text\": \"\xFF\""};
  for (uint32_t seed = 0; seed < 6; ++seed) {
    std::mt19937 random(seed);
    Lines events;
    Lines expected;
    for (int index = 0; index < 8000; ++index) {
      const std::string name = std::to_string(random());
      const std::string huge = index == 5000 ? R"("stack": ")" + std::string(600'000, 'x') + '"' : "";
      events.push_back(event("cpu_op", name, std::to_string(index * 2), "1",
                             huge.empty() && random() % 2 == 0 ? traps[seed % traps.size()] : huge));
      expected.push_back("(" + name + " )");
    }
    const std::string after = fmt::format(R"(, "other": [{}])", fmt::join(events, ","));
    CHECK((outline(*open_events(events, after)) == fmt::format("{}", fmt::join(expected, " "))));
  }
}

TEST_CASE("a trace cut at any byte keeps its whole events") {
  const std::string first = R"({"traceEvents": [)" + event("cpu_op", "a", "1", "1");
  const std::string second = first + ", " + event("cpu_op", "b\\\"", "3", "1");
  const std::string whole = second + R"(], "traceName": "x"})";
  for (size_t size = first.size(); size <= whole.size(); ++size) {
    const auto source = open_text(whole.substr(0, size));
    CHECK(outline(*source) == (size < second.size() ? "(a )" : "(a ) (b\" )"));
    CHECK(source->catalog().losses.complete == (size == whole.size()));
  }
}

TEST_CASE("bad JSON is refused with its cause") {
  CHECK_THROWS_WITH(open_text(R"({"nodes": []})"), ContainsSubstring("no traceEvents"));
  CHECK_THROWS_WITH(open_text(R"({"traceEvents": [1]})"), ContainsSubstring("no event that can be read"));
  CHECK_THROWS_WITH(open_text(R"({"traceEvents": []} {})"), ContainsSubstring("at byte 20"));
  CHECK_THROWS_WITH(open_text(R"({"traceEvents": [{"ph" "X"}]})"), ContainsSubstring("at byte 17"));
  CHECK_THROWS_WITH(open_text(R"([{"ph": "X", "cat": "Node"}])"), ContainsSubstring("it lacks ph, ts or dur"));
  CHECK_THROWS_WITH(open_text(R"({"a":)" + std::string(300, '[')), ContainsSubstring("limit of 256"));
}
