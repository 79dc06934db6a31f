#pragma once

namespace optally::tracer {

/// For a forked child, in which the heap may have been in the middle of another thread's call. What is allocated stays.
void restart_heap();

}  // namespace optally::tracer
