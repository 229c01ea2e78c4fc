// Mapping, and the advice that makes a mapped file stream.
#include "workers/src/video/column.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "workers/src/refusal.h"

namespace sotto::video {
namespace {

/// Linux reads no more than its read-ahead for one call, and this is the usual one.
constexpr std::size_t kAdviceBytes = std::size_t{128} << 10;
constexpr std::size_t kMaxKeptColumns = 1024;

std::size_t pageBytes() {
  static const auto bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

}  // namespace

Column::Column(ColumnPlace place, bool kept) : place_(std::move(place)), kept_(kept) {
  const int file = ::open(place_.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    const int failure = errno;
    refuse("can't open ", place_.path.c_str(), ": ", std::generic_category().message(failure).c_str());
  }
  const std::size_t offset = place_.column * place_.bytes();
  struct stat status{};
  if (fstat(file, &status) != 0 || std::cmp_less(status.st_size, offset + place_.bytes())) {
    close(file);
    refuse(place_.path.c_str(), " has ", status.st_size, " bytes, which is too few for column ",
           place_.column);
  }
  lead_ = offset % pageBytes();
  void* mapping =
      mmap(nullptr, lead_ + place_.bytes(), PROT_READ, MAP_SHARED, file, static_cast<off_t>(offset - lead_));
  const int failure = errno;
  close(file);
  if (mapping == MAP_FAILED) {
    refuse("can't map ", place_.path.c_str(), ": ", std::generic_category().message(failure).c_str());
  }
  mapping_ = static_cast<std::uint8_t*>(mapping);
}

Column::~Column() { munmap(mapping_, lead_ + place_.bytes()); }

void Column::willRead(std::size_t top, std::size_t rows, std::size_t left, std::size_t width) const {
  if (warm_) {
    return;
  }
  const bool whole = width == place_.chunkBytes;
  const std::size_t run = whole ? rows * width : width;
  for (std::size_t row = top; row < top + rows; row += whole ? rows : 1) {
    for (std::size_t at = 0; at < run; at += kAdviceBytes) {
      advise((row * place_.chunkBytes) + left + at, std::min(kAdviceBytes, run - at), MADV_WILLNEED);
    }
  }
}

void Column::haveRead(std::size_t top, std::size_t rows) const {
  if (!kept_) {
    advise(top * place_.chunkBytes, rows * place_.chunkBytes, MADV_DONTNEED);
  }
}

void Column::advise(std::size_t from, std::size_t bytes, int advice) const {
  const std::size_t excess = (lead_ + from) % pageBytes();
  // Advice that isn't taken costs only time.
  static_cast<void>(madvise(start() + from - excess, bytes + excess, advice));
}

std::shared_ptr<Column> Columns::open(const ColumnPlace& place) {
  const auto found = std::ranges::find(kept_, place, &Column::place);
  if (found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
    return kept_.front();
  }
  if (place.bytes() > keptBytes_) {
    return std::make_shared<Column>(place, false);
  }
  kept_.push_front(std::make_shared<Column>(place, true));
  usedBytes_ += place.bytes();
  while (usedBytes_ > keptBytes_ || kept_.size() > kMaxKeptColumns) {
    usedBytes_ -= kept_.back()->place().bytes();
    kept_.pop_back();
  }
  return kept_.front();
}

}  // namespace sotto::video
