// Hands out a job's tasks under one lock.
#include "workers/src/team.h"

#include <utility>

namespace sotto {

void Team::resize(std::size_t members) {
  dismiss();
  try {
    while (size() < members) {
      threads_.emplace_back(&Team::serve, this, size());
    }
  } catch (...) {
    dismiss();
    throw;
  }
}

void Team::run(std::size_t count, const Task& task) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  next_ = 0;
  count_ = count;
  for (std::size_t woken = 1; woken < count && woken < size(); ++woken) {
    posted_.notify_one();
  }
  takeTasks(lock, 0);
  finished_.wait(lock, [this] { return running_ == 0; });
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void Team::serve(std::size_t member) {
  std::unique_lock lock(mutex_);
  while (!dismissed_) {
    takeTasks(lock, member);
    if (running_ == 0) {
      finished_.notify_one();
    }
    posted_.wait(lock, [this] { return dismissed_ || next_ < count_; });
  }
}

void Team::takeTasks(std::unique_lock<std::mutex>& lock, std::size_t member) {
  while (next_ < count_) {
    const std::size_t index = next_++;
    ++running_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      (*task_)(index, member);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    --running_;
    if (failure) {
      failure_ = std::move(failure);
      next_ = count_;
    }
  }
}

void Team::dismiss() {
  {
    const std::scoped_lock lock(mutex_);
    dismissed_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
  threads_.clear();
  dismissed_ = false;
}

}  // namespace sotto
