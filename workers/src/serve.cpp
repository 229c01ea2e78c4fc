// Every frame gets its reply, also one that there is no room to read.
#include "workers/src/serve.h"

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
    if (!worker.handle(*request)) {
      reader.release();
    }
  }
}

}  // namespace sotto
