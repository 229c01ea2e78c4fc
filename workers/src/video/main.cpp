// sotto-video-worker: makes an object server's passes over the library.
#include "workers/src/program.h"
#include "workers/src/video/service.h"

int main(int argc, char** /*argv*/) {
  return sotto::runProgram("sotto-video-worker", "sotto video serve", argc, sotto::video::serve);
}
