#include "trace/import/onnxruntime_run.hpp"

#include "trace/batcher.hpp"
#include "trace/graph_replay.hpp"
#include "trace/hash_map.hpp"
#include "trace/import/open.hpp"

namespace optally::trace {
namespace {

class OnnxRuntimeRun final : public Source {
 public:
  OnnxRuntimeRun(std::unique_ptr<Source> profile, int64_t warmup, const std::map<std::string, std::string>& properties)
      : profile_(std::move(profile)), catalog_(profile_->catalog()), warmup_(warmup) {
    for (const auto& [key, value] : properties) catalog_.properties[key] = value;
    catalog_.properties.erase(std::string(iteration_property));
    profile_->read([&](const Batch& batch) {
      runs_ += std::ranges::count_if(batch.events, [&](const Event& event) {
        return event.kind == EventKind::range_begin && event.name == model_run_;
      });
    });
    if (runs_ <= warmup) {
      throw std::runtime_error("ONNX Runtime's profile was full before the first timed iteration; lower --warmup");
    }
  }

  const Catalog& catalog() const override { return catalog_; }
  double progress() const override { return profile_->progress(); }

  void read(const Sink& sink) override {
    Relabeller relabeller(*this, sink);
    profile_->read([&](const Batch& batch) {
      for (const Event& event : batch.events) visit_event(batch, event, relabeller);
    });
    relabeller.flush();
  }

 private:
  class Relabeller {
   public:
    Relabeller(const OnnxRuntimeRun& run, const Sink& sink) : run_(run), out_(sink) {}

    void on_range_begin(const Event& event) {
      if (event.name == run_.model_run_) {
        if (ended_runs_ == 0 || ended_runs_ == run_.warmup_) {
          const NameId phase = ended_runs_ == run_.warmup_ ? run_.timed_ : run_.warm_up_;
          phase_ = out_.begin(event.time, event.thread, phase, run_.domain_);
        }
        open_run_ = event.index;
      }
      const auto renamed = run_.run_names_.find(event.name);
      indexes_[event.index] =
          renamed != run_.run_names_.end()
              ? out_.begin(event.time, event.thread, renamed->second, run_.domain_)
              : out_.begin(event.time, event.thread, event.name, event.domain, event.flags, event.inputs);
    }

    void on_range_end(const Event& event) {
      out_.end(event.time, event.thread, indexes_.at(event.index), event.flags);
      if (open_run_ != event.index) return;
      open_run_.reset();
      ++ended_runs_;
      if (ended_runs_ == run_.warmup_ || ended_runs_ == run_.runs_) out_.end(event.time, event.thread, phase_);
    }

    void on_call(const Event& event, const Call& call, std::span<const GpuRecord> records) {
      for (const GpuRecord& record : records) out_.record(record);
      out_.call(event.time, event.thread, call);
    }

    void on_mark(const Event& event) { out_.mark(event.time, event.thread, event.name, event.domain); }
    void on_allocation(const Event& event, const Allocation& block) {
      out_.allocation(event.time, event.thread, block);
    }
    void on_orphan(const Event&, const GpuRecord& record) { out_.orphan(record); }
    void flush() { out_.flush(); }

   private:
    const OnnxRuntimeRun& run_;
    Batcher out_;
    HashMap<uint32_t, uint32_t> indexes_;  ///< Of open ranges: ours, by the profile's.
    std::optional<uint32_t> open_run_;
    int64_t ended_runs_ = 0;
    uint32_t phase_ = 0;
  };

  NameId name(std::string_view text) { return catalog_.names.intern(text); }

  std::unique_ptr<Source> profile_;
  Catalog catalog_;
  int64_t warmup_;
  int64_t runs_ = 0;
  NameId domain_ = name(run_domain);
  NameId warm_up_ = name("warm-up");
  NameId timed_ = name("timed");
  NameId model_run_ = name("model_run");
  /// What `optally run` calls ONNX Runtime's own ranges.
  HashMap<NameId, NameId> run_names_{{name("model_loading_uri"), name("load")},
                                     {name("model_loading_array"), name("load")},
                                     {name("session_initialization"), name("plan")},
                                     {model_run_, name("iteration")}};
};

}  // namespace

std::unique_ptr<Source> open_onnxruntime_run(const std::filesystem::path& profile, int64_t warmup,
                                             const std::map<std::string, std::string>& properties) {
  return std::make_unique<OnnxRuntimeRun>(open_trace(profile), warmup, properties);
}

}  // namespace optally::trace
