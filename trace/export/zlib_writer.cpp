#include "trace/export/zlib_writer.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <string>

namespace optally::trace {
namespace {

class ZlibWriter final : public GzipWriter {
 public:
  ZlibWriter() {
    constexpr int gzip_wrapper = 16;
    constexpr int memory_level = 8;
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + gzip_wrapper, memory_level, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
      throw std::bad_alloc();
    }
  }
  ZlibWriter(const ZlibWriter&) = delete;
  ~ZlibWriter() override { deflateEnd(&stream_); }

  void write(std::string_view bytes, bool last, OutputFile& file) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(deflated_.data());
      stream_.avail_out = deflated_.size();
      deflate(&stream_, last ? Z_FINISH : Z_NO_FLUSH);
      file.write({deflated_.data(), deflated_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

 private:
  z_stream stream_{};
  std::string deflated_ = std::string(256 << 10, '\0');
};

}  // namespace

std::unique_ptr<GzipWriter> make_zlib_writer() { return std::make_unique<ZlibWriter>(); }

}  // namespace optally::trace
