#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "trace/read_ahead.hpp"

namespace {

/// Each batch is a mark with a new name, on a new thread.
class GrowingSource final : public optally::trace::Source {
 public:
  explicit GrowingSource(uint32_t fails_at) : fails_at_(fails_at) {}

  static constexpr uint32_t batches = 1000;

  const optally::trace::Catalog& catalog() const override { return catalog_; }
  double progress() const override { return 0; }
  bool decodes_while_reading() const override { return true; }

  void read(const optally::trace::Sink& sink) override {
    for (uint32_t number = 0; number < batches; ++number) {
      if (number == fails_at_) throw std::runtime_error("damaged");
      if (number == catalog_.threads.size()) catalog_.threads.push_back({.tid = number});
      const optally::trace::Event mark{.thread = number, .name = catalog_.names.intern(std::to_string(number))};
      sink({.events = {&mark, 1}});
    }
    catalog_.losses.dropped_records = 7;
  }

 private:
  optally::trace::Catalog catalog_;
  uint32_t fails_at_;
};

/// Counts the marks that come in order with their names and threads, and throws after `wanted` of them.
void count_marks(optally::trace::Source& source, uint32_t wanted, uint32_t& count) {
  count = 0;
  source.read([&](const optally::trace::Batch& batch) {
    const optally::trace::Event& mark = batch.events.front();
    REQUIRE(mark.name < source.catalog().names.size());
    REQUIRE(source.catalog().names[mark.name] == std::to_string(count));
    REQUIRE(source.catalog().threads.at(mark.thread).tid == count);
    if (++count == wanted) throw std::runtime_error("enough");
  });
}

}  // namespace

TEST_CASE("a source that is read ahead can be stopped, and read again") {
  const auto source = read_ahead(std::make_shared<GrowingSource>(UINT32_MAX));
  uint32_t count = 0;
  for (const uint32_t wanted : {1, 30, 999}) {
    CHECK_THROWS_WITH(count_marks(*source, wanted, count), "enough");
    CHECK(count == wanted);
  }
  count_marks(*source, UINT32_MAX, count);
  CHECK(count == GrowingSource::batches);
  CHECK(source->catalog().losses.dropped_records == 7);
}

TEST_CASE("a source that is read ahead fails after the batches before its fault") {
  for (const uint32_t fails_at : {0, 3, 500}) {
    uint32_t count = 0;
    CHECK_THROWS_WITH(count_marks(*read_ahead(std::make_shared<GrowingSource>(fails_at)), UINT32_MAX, count),
                      "damaged");
    CHECK(count == fails_at);
  }
}
