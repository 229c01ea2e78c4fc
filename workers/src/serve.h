// Joins a worker to its pipes.
#pragma once

namespace sotto {

/// Serves the requests on `input` until it closes. Throws if it closes inside a frame, a length is past the
/// limit, or a pipe fails. `trayFile` is the descriptor of a Tray, if there is one.
void serve(int input, int output, int trayFile = -1);

}  // namespace sotto
