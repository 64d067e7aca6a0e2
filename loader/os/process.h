// This process: its ids, its forks and its exit.
#pragma once

namespace cudnnshim::os {

int process_id();
int thread_id();

// Runs in each child that a fork makes from now on.
void in_forked_child(void (*function)());

// Whether exit has gone as far as what was set up before the first call of watch_for_exit().
bool is_exiting();
void watch_for_exit();

// When the process exits with 0, `review` gives the code to exit with instead. Windows does not
// tell the code, so there it is asked at every exit, and 0 leaves the code as it is. Only one.
void review_successful_exit(int (*review)());
// At once, with no clean-up.
[[noreturn]] void end_process(int code);

}  // namespace cudnnshim::os
