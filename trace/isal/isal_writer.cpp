#include "trace/isal/isal_writer.hpp"

#include <isa-l/igzip_lib.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "trace/isal/upper_registers.hpp"

namespace optally::trace {
namespace {

class IsalWriter final : public GzipWriter {
 public:
  IsalWriter() {
    isal_deflate_init(&stream_);
    stream_.gzip_flag = IGZIP_GZIP;
    stream_.level = 1;
    stream_.level_buf = workspace_.data();
    stream_.level_buf_size = workspace_.size();
  }
  IsalWriter(const IsalWriter&) = delete;

  void write(std::string_view bytes, bool last, OutputFile& file) override {
    // It does not write to its input.
    stream_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
    stream_.avail_in = bytes.size();
    stream_.end_of_stream = last ? 1 : 0;
    do {
      stream_.next_out = reinterpret_cast<uint8_t*>(deflated_.data());
      stream_.avail_out = deflated_.size();
      const int status = isal_deflate(&stream_);
      clear_upper_registers();
      if (status != COMP_OK) throw std::logic_error("ISA-L refused its settings");
      file.write({deflated_.data(), deflated_.size() - stream_.avail_out});
    } while (last ? stream_.internal_state.state != ZSTATE_END : stream_.avail_in > 0);
  }

 private:
  isal_zstream stream_{};
  std::vector<uint8_t> workspace_ = std::vector<uint8_t>(ISAL_DEF_LVL1_DEFAULT);
  std::string deflated_ = std::string(256 << 10, '\0');
};

}  // namespace

std::unique_ptr<GzipWriter> make_isal_writer() { return std::make_unique<IsalWriter>(); }

}  // namespace optally::trace
