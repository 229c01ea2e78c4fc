// The start and end of a program that serves the frames on its standard input.
#pragma once

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <iostream>

namespace sotto {

/// Returns the exit status. `starter` is the command that runs this program.
inline int runProgram(const char* name, const char* starter, int argc, void (*serve)(int input, int output)) {
  if (argc > 1 || isatty(STDIN_FILENO) != 0) {
    std::cerr << name << " takes no arguments, and reads binary frames from a pipe. `" << starter
              << "` starts it.\n";
    return 2;
  }
  // Ctrl-C reaches the whole process group. The parent would take a worker's death for a crash, so the worker
  // waits for its pipe to close instead.
  static_cast<void>(std::signal(SIGINT, SIG_IGN));
  try {
    serve(STDIN_FILENO, STDOUT_FILENO);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace sotto
