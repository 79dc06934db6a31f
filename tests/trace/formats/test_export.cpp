#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <cmath>

#include "tests/support/scratch.hpp"
#include "tests/trace/formats/random_source.hpp"
#include "tests/trace/formats/transcript.hpp"
#include "trace/export/export.hpp"
#include "trace/export/lanes.hpp"
#include "trace/export/merged_source.hpp"
#include "trace/import/open.hpp"
#include "trace/isal/isal_writer.hpp"

using namespace optally::test;
using namespace optally::trace;

namespace {

/// Whether any two of the slices are apart or nested.
bool nest(std::vector<Interval> slices) {
  std::ranges::sort(slices, {}, [](Interval slice) { return std::pair(slice.start, -slice.end); });
  std::vector<Nanos> ends;
  for (const Interval slice : slices) {
    while (!ends.empty() && ends.back() <= slice.start) ends.pop_back();
    if (!ends.empty() && ends.back() < slice.end) return false;
    ends.push_back(slice.end);
  }
  return true;
}

}  // namespace

TEST_CASE("an export reads back as the same events and catalog") {
  const Scratch scratch;
  for (uint32_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    // The long ones span several batches and chunks; the first is empty.
    RandomSource source(seed, seed % 20 == 19 ? 12000 : seed * 5);
    const auto path = scratch / (seed % 2 == 0 ? "trace.json" : "trace.json.gz");
    export_trace(source, path, true, {}, seed % 8 < 4 ? make_zlib_writer : make_isal_writer);
    const auto copy = open_trace(path);
    require_same(transcript(*copy), transcript(source));
    REQUIRE(copy->catalog().operators.size() == 1);
    const auto& [name, facts] = *copy->catalog().operators.begin();
    CHECK(copy->catalog().names[name] == "Conv: stem");
    CHECK(facts == source.catalog().operators.at(1));
    CHECK(copy->catalog().assignments == source.catalog().assignments);
  }
}

TEST_CASE("merged traces keep their own events, in one order of time") {
  const Scratch scratch;
  for (uint32_t seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    MergedSource merged;
    std::string outlines;
    // Seeds that are 3 apart start at the same moment.
    for (uint32_t part = 0; part < 3; ++part) {
      RandomSource source(seed + 3 * part, 300);
      merged.add(source, "");
      outlines += outline(source) + " ";
      if (part == 0) require_same(transcript(merged), transcript(source));
    }
    std::string together = outline(merged) + " ";
    std::ranges::sort(together);
    std::ranges::sort(outlines);
    CHECK(together == outlines);
    export_trace(merged, scratch / "merged.json", true);
    require_same(transcript(*open_trace(scratch / "merged.json")), transcript(merged));
  }
}

TEST_CASE("every track of an export nests") {
  const Scratch scratch;
  for (uint32_t seed = 0; seed < 10; ++seed) {
    RandomSource source(seed, 1500);
    export_trace(source, scratch / "trace.json", true);
    std::map<double, std::vector<Interval>> tracks;
    std::ifstream file(scratch / "trace.json");
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with(R"({"ph":"X")")) continue;
      const auto number = [&](std::string_view key) { return std::stod(line.substr(line.rfind(key) + key.size())); };
      const Nanos start = std::llround(number("\"ts\":") * 1000);
      tracks[number("\"tid\":")].push_back({start, start + std::llround(number("\"dur\":") * 1000)});
    }
    CHECK(tracks.size() > 20);
    for (const auto& [tid, slices] : tracks) CHECK(nest(slices));
  }
}

TEST_CASE("ranges that nest stay in one lane, however many there are") {
  Lanes lanes;
  size_t highest = 0;
  for (Nanos outer = 0; outer < 3'000'000; outer += 1'000'000) {
    for (Nanos inner = outer + 10; inner < outer + 900'000; inner += 20) {
      highest = std::max(highest, lanes.place({inner, inner + 10}, outer));
    }
    highest = std::max(highest, lanes.place({outer, outer + 950'000}));
  }
  CHECK(highest == 0);
  CHECK(lanes.place({2'900'000, 3'000'000}) == 1);
}

TEST_CASE("slices that overlap by the hundred nest in their lanes, and free lanes are used again") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  Lanes lanes;
  std::map<size_t, std::vector<Interval>> placed;
  for (Nanos start = 0; start < 20'000; ++start) {
    const Interval slice{start, start + 300 + static_cast<Nanos>(random() % 100)};
    placed[lanes.place(slice)].push_back(slice);
  }
  // At most 400 run at once.
  CHECK(placed.size() <= 400);
  for (const auto& [lane, slices] : placed) CHECK(nest(slices));
}

TEST_CASE("an export cut anywhere after its header yields what it has") {
  const Scratch scratch;
  RandomSource source(3, 60);
  export_trace(source, scratch / "whole.json", false);
  const std::string whole = read_file(scratch / "whole.json");
  const auto count = [](Source& trace) {
    size_t found = 0;
    trace.read([&](const Batch& batch) { found += batch.calls.size() + batch.records.size(); });
    return found;
  };
  size_t most = 0;
  for (size_t size = whole.find("\"traceEvents\":[") + 15; size < whole.size() - 1; size += 53) {
    const auto cut = open_trace(scratch.write("cut.json", whole.substr(0, size)));
    CHECK_FALSE(cut->catalog().losses.complete);
    transcript(*cut);
    CHECK(count(*cut) >= most);
    most = count(*cut);
  }
  CHECK(most == count(source));
}

TEST_CASE("an export may lack its count of ignored events, and may have nested driver calls") {
  const auto source = open_trace(Scratch().write("export", R"({
    "baseTimeNanoseconds": 0,
    "optally": {"version": 1, "processes": [{"pid": 1, "name": ""}], "devices": [{"id": 0}], "properties": {},
                "operators": []},
    "optallyLosses": {"complete": true, "gpu_traced": true, "dropped_records": 0, "launches_without_record": 0,
                      "muted_apis": [], "notes": []},
    "traceEvents": [
      {"ph": "M", "name": "optally_thread", "args": {"process": 0, "tid": 1, "name": ""}},
      {"ph": "M", "name": "thread_name", "tid": 1, "args": {"thread": 0}},
      {"ph": "M", "name": "thread_name", "tid": 2, "args": {"process": 0, "device": 0}},
      {"ph": "X", "cat": "cuda_runtime", "name": "outer", "tid": 1, "ts": 10, "dur": 10, "args": {"correlation": 1}},
      {"ph": "X", "cat": "cuda_driver", "name": "inner", "tid": 1, "ts": 11, "dur": 8, "args": {"correlation": 2}},
      {"ph": "X", "cat": "kernel", "name": "k", "tid": 2, "ts": 30, "dur": 1, "args": {"correlation": 2}},
      {"ph": "X", "cat": "gpu_user_annotation", "name": "decoration", "tid": 2, "ts": 30, "dur": 1},
      {"ph": "X", "cat": "added_by_a_user", "name": "ignored", "tid": 1, "ts": 30, "dur": 1}]})"));
  CHECK(outline(*source) == "outer[k]");
  CHECK(source->catalog().losses.ignored_events == 1);
}

TEST_CASE("an export of a later version is refused") {
  const Scratch scratch;
  CHECK_THROWS_WITH(open_trace(scratch.write("new.json", R"({"optally":{"version":2},"traceEvents":[]})")),
                    Catch::Matchers::ContainsSubstring("has version 2"));
}
