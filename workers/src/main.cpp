// sotto-worker: serves the requests on its standard input until that closes.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <iostream>

#include "workers/src/serve.h"

int main(int argc, char** /*argv*/) {
  if (argc > 1 || isatty(STDIN_FILENO) != 0) {
    std::cerr
        << "sotto-worker takes no arguments, and reads binary frames from a pipe. `sotto serve` starts it.\n";
    return 2;
  }
  // Ctrl-C reaches the whole process group. The coordinator would take a worker's death for a crash, so the
  // worker waits for its pipe to close instead.
  static_cast<void>(std::signal(SIGINT, SIG_IGN));
  try {
    sotto::serve(STDIN_FILENO, STDOUT_FILENO);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << "sotto-worker: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
