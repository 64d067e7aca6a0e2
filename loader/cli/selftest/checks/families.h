// The families of checks. Each is a row of the report at each of its levels.
#pragma once

#include <array>

namespace cudnnshim::selftest {

class Suite;

void check_convolutions(Suite& suite);
void check_convolution_searches(Suite& suite);
void check_pooling(Suite& suite);
void check_activations(Suite& suite);
void check_addition(Suite& suite);
void check_batch_norm(Suite& suite);
void check_rnns(Suite& suite);
void check_rnn_algorithms(Suite& suite);
void check_published_sums(Suite& suite);
void check_streams(Suite& suite);
void check_graph(Suite& suite);
void check_no_tf32(Suite& suite);
void check_tf32_control(Suite& suite);
void time_calls(Suite& suite);

struct Family {
  const char* name;
  int first_level, last_level;
  void (*run)(Suite&);
  bool needs_tf32 = false;  // CUDNNSHIM_TF32=on, and so a process of its own.
};

inline constexpr std::array families{
    Family{"convolution", 4, 9, check_convolutions},
    Family{"convolution-search", 4, 9, check_convolution_searches},
    Family{"pooling", 4, 9, check_pooling},
    Family{"activation", 4, 9, check_activations},
    Family{"addition", 4, 9, check_addition},
    Family{"batch-norm", 4, 9, check_batch_norm},
    Family{"rnn", 5, 9, check_rnns},
    Family{"rnn-algorithms", 6, 9, check_rnn_algorithms},
    Family{"rnn-published-sums", 5, 8, check_published_sums},
    Family{"streams", 4, 9, check_streams},
    Family{"graph-api", 8, 9, check_graph},
    Family{"no-tf32", 4, 7, check_no_tf32},
    Family{"tf32-control", 4, 7, check_tf32_control, true},
    Family{"bench", 4, 8, time_calls},
};

// It checks no numbers, and runs only when asked for.
inline constexpr const Family& bench_family = families.back();

}  // namespace cudnnshim::selftest
