#pragma once

#include <atomic>
#include <memory>

namespace limner {

/// A value made on first use. Threads that race each make one and keep the first, so there is no
/// lock for a fork or an interrupt to leave held.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class Make>
  const T& get(const Make& make) const {
    const T* found = value_.load(std::memory_order_acquire);
    if (found != nullptr) return *found;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
  }

 private:
  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace limner
