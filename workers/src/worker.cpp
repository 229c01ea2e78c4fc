// Parses each request, and passes it to its table.
#include "workers/src/worker.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <ctime>
#include <limits>
#include <new>
#include <string_view>
#include <system_error>
#include <utility>

#include "shared/native/product.h"
#include "workers/src/fastpir/fastpir_table.h"
#include "workers/src/matrix/matrix_table.h"
#include "workers/src/refusal.h"

namespace sotto {
namespace {

/// The process's own time, which doesn't run while the coordinator has the core.
std::chrono::nanoseconds processorTime() {
  return std::chrono::duration<std::clock_t, std::ratio<1, CLOCKS_PER_SEC>>(std::clock());
}

std::uint32_t microseconds(std::chrono::nanoseconds time) {
  const auto count = std::chrono::ceil<std::chrono::microseconds>(time).count();
  return static_cast<std::uint32_t>(std::min<std::int64_t>(count, std::numeric_limits<std::uint32_t>::max()));
}

}  // namespace

/// Reads a request's body from front to back.
class Worker::Fields {
 public:
  explicit Fields(Bytes body) : rest_(body) {}

  std::uint32_t word(std::string_view name) {
    std::uint32_t value = 0;
    if (rest_.size() < sizeof value) {
      refuse("the request ends before its ", name);
    }
    std::memcpy(&value, rest_.data(), sizeof value);
    rest_ = rest_.subspan(sizeof value);
    return value;
  }

  std::uint32_t lastWord(std::string_view name) {
    const std::uint32_t value = word(name);
    if (!rest_.empty()) {
      refuse("the request has ", rest_.size(), " bytes after its ", name);
    }
    return value;
  }

  Bytes bytes(std::size_t count, std::string_view name) {
    if (rest_.size() < count) {
      refuse("the request ends inside its ", name);
    }
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  [[nodiscard]] Bytes rest() const { return rest_; }

 private:
  Bytes rest_;
};

bool Worker::handle(const Frame& request) {
  try {
    Fields fields(request.body);
    dispatch(request.type, fields);
  } catch (const Refusal& refusal) {
    reply(ReplyType::Error, bytesOf(std::string_view(refusal.what())));
  } catch (const std::bad_alloc& error) {
    replyFull(error);
    return false;
  }
  return true;
}

void Worker::replyFull(const std::bad_alloc& cause) {
  const bool isOurs = dynamic_cast<const OverLimit*>(&cause) != nullptr;
  reply(ReplyType::Full,
        bytesOf(std::string_view(isOurs ? cause.what() : "the system has no more memory for the worker")));
}

void Worker::dispatch(std::uint8_t type, Fields& fields) {
  if (discovery::Evaluator::takes(type)) {
    const std::uint32_t id = fields.word("key or session");
    reply(ReplyType::Done, evaluator_.serve(type, id, fields.rest()));
    return;
  }
  switch (static_cast<RequestType>(type)) {
    case RequestType::Hello:
      hello(fields);
      return;
    case RequestType::Answer:
      answer(fields);
      return;
    case RequestType::AnswerOnce:
      answerOnce(fields);
      return;
    case RequestType::Seat:
      seat(fields);
      return;
    case RequestType::Lend:
      lend(fields);
      return;
    case RequestType::Check:
      check(fields);
      return;
    case RequestType::KeyRows: {
      MatrixTable& table = lendableNamed(fields.word("table"));
      const std::size_t first = fields.word("first row");
      const auto values = table.keyRows({.first = first, .end = first + fields.lastWord("number of rows")});
      reply(ReplyType::Done, bytesOf(values));
      return;
    }
    case RequestType::Settle: {
      const auto redoing = lendableNamed(fields.lastWord("table")).ledger().settle(*this);
      reply(ReplyType::Done, bytesOf(std::array{microseconds(redoing)}));
      return;
    }
    case RequestType::OpenSlice: {
      Ledger& ledger = lendableNamed(fields.word("table")).ledger();
      const std::uint32_t slice = fields.word("slice");
      const std::size_t first = fields.word("first row");
      const Range range{.first = first, .end = first + fields.word("number of rows")};
      const KeepReserve reserve;
      ledger.open(slice, range, fields.lastWord("number of seats"));
      break;
    }
    case RequestType::CloseSlice: {
      Ledger& ledger = lendableNamed(fields.word("table")).ledger();
      ledger.close(fields.lastWord("slice"));
      break;
    }
    case RequestType::OpenTable:
      openTable(fields);
      break;
    case RequestType::CloseTable: {
      const std::uint32_t id = fields.lastWord("table");
      if (tables_.erase(id) == 0) {
        refuse("table ", id, " is not open");
      }
      break;
    }
    case RequestType::SetRows: {
      Table& table = tableNamed(fields.word("table"));
      table.setRows(fields.rest());
      break;
    }
    case RequestType::SetQuery: {
      Table& table = tableNamed(fields.word("table"));
      const std::uint32_t slot = fields.word("slot");
      const std::uint32_t rows = fields.word("number of rows");
      const KeepReserve reserve;
      table.setQuery(slot, rows, fields.rest());
      break;
    }
    case RequestType::DropQuery: {
      Table& table = tableNamed(fields.word("table"));
      if (const std::uint32_t slot = fields.lastWord("slot"); !table.dropQuery(slot)) {
        refuse("slot ", slot, " holds no query");
      }
      break;
    }
    default: {
      if (!mail::Provider::takes(type)) {
        refuse("unknown request type ", unsigned{type});
      }
      const std::uint32_t id = fields.word("session or first ciphertext");
      reply(ReplyType::Done, mailProvider_.serve(type, id, fields.rest()));
      return;
    }
  }
  reply(ReplyType::Done);
}

void Worker::hello(Fields& fields) {
  const std::uint32_t version = fields.word("version");
  if (version != kProtocolVersion) {
    refuse("this worker speaks protocol version ", kProtocolVersion, ", not ", version);
  }
  const std::uint32_t threads = fields.word("number of threads");
  const std::uint32_t limitMib = fields.lastWord("memory limit");
  requireCount("the number of threads", threads, kMaxThreads);
  if (limitMib * kMebibyte < memoryInUse()) {
    refuse("a memory limit of ", limitMib, " MiB is less than the worker holds already");
  }
  try {
    team_.resize(threads);
  } catch (const std::system_error& error) {
    refuse("can't start ", threads, " threads: ", error.what());
  }
  limit_.set(limitMib * kMebibyte);
  reply(ReplyType::Done, bytesOf(std::string_view(productInstructionSet())));
}

void Worker::openTable(Fields& fields) {
  const std::uint32_t id = fields.word("table");
  const std::uint32_t scheme = fields.word("scheme");
  const std::uint32_t width = fields.lastWord("width");
  if (tables_.contains(id)) {
    refuse("table ", id, " is open already");
  }
  if (scheme == kFastPirScheme) {
    tables_.emplace(id, std::make_unique<fastpir::FastPirTable>(width, team_));
    return;
  }
  if (scheme != kMatrixScheme) {
    refuse("unknown PIR scheme ", scheme);
  }
  tables_.emplace(id, std::make_unique<MatrixTable>(width, preparer_, team_));
}

void Worker::answer(Fields& fields) {
  Table& table = tableNamed(fields.word("table"));
  readSlots(fields);
  answerSlots(table);
}

void Worker::answerOnce(Fields& fields) {
  Table& table = tableNamed(fields.word("table"));
  const auto empty = [this](Table* filled) {
    for (const std::uint32_t slot : slots_) {
      filled->dropQuery(slot);
    }
  };
  slots_.clear();
  const std::unique_ptr<Table, decltype(empty)> emptiedAtTheEnd(&table, empty);
  while (!fields.rest().empty()) {
    const std::uint32_t rows = fields.word("last query's number of rows");
    const Bytes query = fields.bytes(fields.word("last query's length"), "last query");
    const KeepReserve reserve;
    slots_.push_back(kFirstBriefSlot + static_cast<std::uint32_t>(slots_.size()));
    table.setQuery(slots_.back(), rows, query);
  }
  answerSlots(table);
}

void Worker::answerSlots(Table& table) {
  const Timings timings = table.answer(slots_, *this);
  reply(ReplyType::Done, bytesOf(std::array{microseconds(timings.prepare), microseconds(timings.product)}));
}

void Worker::seat(Fields& fields) {
  MatrixTable& table = lendableNamed(fields.word("table"));
  const std::uint32_t slice = fields.word("slice");
  std::vector<Slice::Change> changes;
  while (!fields.rest().empty()) {
    const std::uint32_t number = fields.word("last seat is complete");
    const std::uint32_t slot = fields.word("last seat's slot");
    changes.push_back({.seat = number, .query = slot == kNoSlot ? nullptr : table.queryIn(slot)});
  }
  const auto start = processorTime();
  table.ledger().reseat(slice, changes);
  reply(ReplyType::Done, bytesOf(std::array{microseconds(processorTime() - start)}));
}

void Worker::lend(Fields& fields) {
  MatrixTable& table = lendableNamed(fields.word("table"));
  std::vector<std::uint32_t> slices;
  for (std::uint32_t left = fields.word("number of slices"); left > 0; --left) {
    slices.push_back(fields.word("last slice"));
  }
  readSlots(fields);
  const Timings timings = table.lend(slices, slots_);
  reply(ReplyType::Done, bytesOf(std::array{microseconds(timings.prepare), microseconds(timings.product)}));
}

void Worker::check(Fields& fields) {
  Ledger& ledger = lendableNamed(fields.word("table")).ledger();
  const std::uint32_t slice = fields.word("slice");
  const auto start = processorTime();
  const std::uint32_t accepted = ledger.check(slice, fields.rest()) ? 1 : 0;
  reply(ReplyType::Done, bytesOf(std::array{microseconds(processorTime() - start), accepted}));
}

void Worker::readSlots(Fields& fields) {
  slots_.clear();
  while (!fields.rest().empty()) {
    slots_.push_back(fields.word("last slot is complete"));
  }
}

MatrixTable& Worker::lendableNamed(std::uint32_t id) {
  auto* table = dynamic_cast<MatrixTable*>(&tableNamed(id));
  if (table == nullptr) {
    refuse("table ", id, " doesn't use matrix PIR, so its work can't be lent");
  }
  return *table;
}

Table& Worker::tableNamed(std::uint32_t id) {
  const auto found = tables_.find(id);
  if (found == tables_.end()) {
    refuse("table ", id, " is not open");
  }
  return *found->second;
}

void Worker::reply(ReplyType type, Bytes body) {
  send_({.type = static_cast<std::uint8_t>(type), .body = body});
}

void Worker::part(Bytes bytes) { reply(ReplyType::Part, bytes); }

}  // namespace sotto
