// Every frame gets its reply, also one that there is no room to read.
#include "workers/src/serve.h"

#include <cstdint>
#include <new>
#include <optional>

#include "workers/src/frames.h"
#include "workers/src/worker.h"

namespace sotto {

void serve(int input, int output) {
  Worker worker([output](const Frame& reply) { writeFrame(output, reply); });
  FrameReader reader(input);
  for (;;) {
    std::optional<Frame> request;
    try {
      request = reader.next();
    } catch (const std::bad_alloc& error) {
      worker.replyFull(error);
      continue;
    }
    if (!request) {
      return;
    }
    // Room that the rows needed will be needed for the next rows, so a refused query doesn't free it for
    // others.
    const bool keepsRoom = request->type == static_cast<std::uint8_t>(RequestType::SetQuery) &&
                           request->body.size() < reader.keptBytes();
    if (!worker.handle(*request) && !keepsRoom) {
      reader.release();
    }
  }
}

}  // namespace sotto
