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

}  // namespace cudnnshim::os
