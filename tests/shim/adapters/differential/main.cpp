// transcript LIBRARY LEVEL. Two libraries that behave alike print the same text.
#include "tests/shim/adapters/differential/transcript.h"

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace cudnnshim::test;
  Cudnn cudnn(argv[1], std::stoi(argv[2]));
  Transcript fixed(cudnn, 0);
  every_rnn_layout(fixed);
  if (cudnn.level < 7) return 0;

  diagnostic_calls(fixed);
  for (unsigned seed = 1; seed <= 2000; ++seed) {
    for (const auto calls : {descriptor_calls, algorithm_object_calls, rnn_option_calls}) {
      Transcript transcript(cudnn, seed);
      calls(transcript);
    }
  }
}
