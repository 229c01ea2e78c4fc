// The requests of an object server's worker, as docs/video-protocol.md gives them.
#pragma once

namespace sotto::video {

/// Replies to the frames on `input` until it closes. A bad request gets an error, and changes nothing.
void serve(int input, int output);

}  // namespace sotto::video
