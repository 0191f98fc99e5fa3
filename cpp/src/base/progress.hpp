#pragma once

#include <cstddef>

namespace limner {

/// Gives this thread's `Watch`, if there is one and it is due, its chance to interrupt.
void poll_watch();

/// Records how far the work has come, then polls.
void report_progress(const char* stage, std::size_t done, std::size_t total);

}  // namespace limner
