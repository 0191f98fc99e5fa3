#include "base/parallel.hpp"

#include <atomic>
#include <cstdlib>
#include <exception>
#include <mutex>

#include "base/machine.hpp"
#include "base/progress.hpp"
#include "limner/config.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#ifdef LIMNER_HAS_OMP_PAUSE
#include <pthread.h>
#endif

namespace limner {
namespace {

// Below this, waking the other threads costs more than they save.
constexpr double least_parallel_operations = 4e5;

thread_local bool inside_task = false;

#ifdef LIMNER_HAS_OMP_PAUSE
// A forked child would wait for ever on libgomp's threads, which it does not inherit. Ending them
// before the fork makes both processes start new ones.
void end_threads_before_fork() { omp_pause_resource_all(omp_pause_soft); }
[[maybe_unused]] const int fork_handler = pthread_atfork(end_threads_before_fork, nullptr, nullptr);
#endif

/// Hands out tasks in order, and stops doing so at the first failure.
class TaskQueue {
 public:
  TaskQueue(std::size_t count, void (*run)(const void*, std::size_t), const void* body)
      : count_(count), run_(run), body_(body), failed_task_(count) {}

  /// Each thread starts on the task of its own number, so that a loop of one task a thread finds
  /// the last such loop's data in its own cache.
  void drain(std::size_t thread, std::size_t threads) noexcept {
    inside_task = true;
    for (std::size_t task = thread; task < count_; task = threads + next_++) {
      try {
        run_(body_, task);
        poll_watch();
      } catch (...) {
        next_ = count_;
        const std::scoped_lock lock(mutex_);
        if (task < failed_task_) {
          failed_task_ = task;
          failure_ = std::current_exception();
        }
      }
    }
    inside_task = false;
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::size_t count_;
  void (*run_)(const void*, std::size_t);
  const void* body_;
  std::atomic<std::size_t> next_{0};
  std::mutex mutex_;
  std::size_t failed_task_;
  std::exception_ptr failure_;
};

}  // namespace

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

int thread_count() {
#ifdef _OPENMP
  static const bool set_in_environment = std::getenv("OMP_NUM_THREADS") != nullptr;
  static const int cores = omp_get_num_procs();
  const int limit = omp_get_max_threads();
  return set_in_environment || limit != cores ? limit : std::min(limit, cpu_quota());
#else
  return 1;
#endif
}

void stay_on_this_thread(bool stays) { inside_task = stays; }

std::size_t threads_for(double operations) {
  if (operations < least_parallel_operations || inside_task) return 1;
  return static_cast<std::size_t>(thread_count());
}

void detail::run_tasks(std::size_t count, double operations, void (*run)(const void*, std::size_t),
                       const void* body) {
  const int threads = static_cast<int>(threads_for(operations));
  if (threads == 1) {
    for (std::size_t task = 0; task < count; ++task) {
      run(body, task);
      poll_watch();
    }
    return;
  }
  TaskQueue queue(count, run, body);
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
  queue.drain(static_cast<std::size_t>(omp_get_thread_num()),
              static_cast<std::size_t>(omp_get_num_threads()));
#else
  queue.drain(0, 1);
#endif
  queue.rethrow();
}

}  // namespace limner
