// sotto-worker: serves the requests on its standard input until that closes.
#include "workers/src/program.h"
#include "workers/src/serve.h"

int main(int argc, char** /*argv*/) {
  return sotto::runProgram("sotto-worker", "sotto serve", argc,
                           [](int input, int output) { sotto::serve(input, output, STDERR_FILENO + 1); });
}
