// Every frame gets its reply, also one that there is no room to read.
#include "workers/src/serve.h"

#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>

#include "workers/src/frames.h"
#include "workers/src/tray.h"
#include "workers/src/worker.h"

namespace sotto {
namespace {

/// A longer query, as FastPIR's are, takes long enough that its reply is news.
constexpr std::size_t kBriefBytes = std::size_t{1} << 17;

}  // namespace

void serve(int input, int output, int trayFile) {
  Tray tray(trayFile);
  FrameReader reader(input);
  FrameWriter writer(output);
  // Queries are set and dropped by the thousand and take no time, so their replies go together.
  bool isBrief = false;
  // One-shot reads are not waited for part by part, as a tick's answers are.
  bool isOneShot = false;
  Worker worker([&](const Frame& reply) {
    if (isOneShot || (isBrief && reply.body.empty())) {
      writer.hold(reply);
    } else {
      writer.write(reply);
    }
  });
  for (;;) {
    if (writer.isHolding() && !tray.hasMore() && !reader.hasMore()) {
      writer.flush();
    }
    const std::size_t keptBefore = reader.keptBytes();
    std::optional<Frame> request;
    try {
      if (tray.hasMore()) {
        request = tray.next();
      } else if (request = reader.next(); request && tray.take(*request)) {
        continue;
      }
    } catch (const std::bad_alloc& error) {
      worker.replyFull(error);
      continue;
    } catch (...) {
      // The requests before a broken frame still get their replies.
      writer.flush();
      throw;
    }
    if (!request) {
      writer.flush();
      return;
    }
    const auto type = static_cast<RequestType>(request->type);
    const bool setsQuery = type == RequestType::SetQuery;
    isBrief = (setsQuery && request->body.size() <= kBriefBytes) || type == RequestType::DropQuery;
    isOneShot = type == RequestType::AnswerOnce;
    if (!isBrief) {
      writer.flush();
    }
    // Room that the rows needed will be needed for the next rows, so a refused query doesn't free it for
    // others.
    const bool tookRoom = reader.keptBytes() > keptBefore;
    const bool keepsRoom = (setsQuery || isOneShot) && !tookRoom;
    // Nor is new room kept for a batch of reads that was too long for the tray.
    const bool isOutsize = isOneShot && tookRoom && request->body.size() > kTrayBytes;
    if ((!worker.handle(*request) && !keepsRoom) || isOutsize) {
      reader.release();
    }
    if (isOneShot) {
      writer.flush();
    }
  }
}

}  // namespace sotto
