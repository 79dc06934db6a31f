#include "trace/import/track_names.hpp"

#include "trace/import/json_values.hpp"

namespace optally::trace {

void TrackNames::add(std::string_view metadata) {
  const MetadataEvent event(metadata);
  if (!event.arguments.contains("name") || !event.arguments["name"].is_string()) return;
  if (event.name == "process_name") processes[event.pid] = text_bytes(event.arguments["name"]);
  if (event.name == "thread_name") threads[{event.pid, event.tid}] = text_bytes(event.arguments["name"]);
}

void TrackNames::copy_to(Catalog& catalog) const {
  const auto copy = [](const auto& map, const auto& key, auto& target) {
    if (const auto found = map.find(key); found != map.end()) target = found->second;
  };
  for (Thread& thread : catalog.threads) {
    copy(threads, std::pair(catalog.processes[thread.process].pid, thread.tid), thread.name);
  }
  for (Process& process : catalog.processes) copy(processes, process.pid, process.name);
}

}  // namespace optally::trace
