// Joins a worker to its pipes.
#pragma once

namespace sotto {

/// Serves the requests on `input` until it closes. Throws if it closes inside a frame, a length is past the
/// limit, or a pipe fails.
void serve(int input, int output);

}  // namespace sotto
