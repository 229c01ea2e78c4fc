// The worker's side of docs/worker-protocol.md: takes requests, keeps tables, and replies. It does no IO.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <unordered_map>
#include <utility>
#include <vector>

#include "workers/src/discovery/evaluator.h"
#include "workers/src/frames.h"
#include "workers/src/mail/provider.h"
#include "workers/src/matrix/prepare.h"
#include "workers/src/memory.h"
#include "workers/src/table.h"
#include "workers/src/team.h"

namespace sotto {

inline constexpr std::uint32_t kProtocolVersion = 1;

enum class RequestType : std::uint8_t {
  Hello = 1,
  OpenTable = 2,
  CloseTable = 3,
  SetRows = 4,
  SetQuery = 5,
  DropQuery = 6,
  Answer = 7,
  OpenSlice = 8,
  CloseSlice = 9,
  Seat = 10,
  KeyRows = 11,
  Lend = 12,
  Check = 13,
  Settle = 14,
  AnswerOnce = 15,
};

enum class ReplyType : std::uint8_t { Done = 128, Error = 129, Part = 130, Full = 131 };

inline constexpr std::uint32_t kMatrixScheme = 1;
inline constexpr std::uint32_t kFastPirScheme = 2;
/// In a Seat request, the slot that empties a seat.
inline constexpr std::uint32_t kNoSlot = 0xffffffff;
/// The queries of an AnswerOnce request take the slots from this one on, while it lasts.
inline constexpr std::uint32_t kFirstBriefSlot = 0x80000000;

class MatrixTable;

class Worker final : private PartSink {
 public:
  using Send = std::function<void(const Frame&)>;

  explicit Worker(Send send) : send_(std::move(send)) {}

  /// Sends any number of parts, and then exactly one Done, Error or Full, whatever the request holds. Returns
  /// false if it was Full.
  bool handle(const Frame& request);

  /// Ends a request that there was no memory for.
  void replyFull(const std::bad_alloc& cause);

 private:
  class Fields;

  void dispatch(std::uint8_t type, Fields& fields);
  void hello(Fields& fields);
  void openTable(Fields& fields);
  void answer(Fields& fields);
  void answerOnce(Fields& fields);
  void answerSlots(Table& table);
  void seat(Fields& fields);
  void lend(Fields& fields);
  void check(Fields& fields);
  void readSlots(Fields& fields);
  Table& tableNamed(std::uint32_t id);
  MatrixTable& lendableNamed(std::uint32_t id);
  void reply(ReplyType type, Bytes body = {});
  void part(Bytes bytes) override;

  Send send_;
  MemoryLimit limit_;
  Team team_;
  Preparer preparer_;
  mail::Provider mailProvider_;
  std::unordered_map<std::uint32_t, std::unique_ptr<Table>> tables_;
  std::vector<std::uint32_t> slots_;
  discovery::Evaluator evaluator_;
};

}  // namespace sotto
