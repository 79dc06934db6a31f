// An input is an XPlane profile.

#include "tests/fuzz/fuzz.hpp"
#include "tests/fuzz/traces.hpp"

namespace optally::test {

void fuzz(std::string_view input) {
  // Changes that keep the file well-formed keep its size, so the report is chosen by its content.
  use_trace(as_file("host.xplane.pb", input), std::hash<std::string_view>()(input));
}

}  // namespace optally::test
