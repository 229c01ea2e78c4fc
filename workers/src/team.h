// The worker's threads. They sleep between jobs, so an idle worker costs nothing.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace sotto {

inline constexpr std::size_t kMaxThreads = 256;

/// The thread that owns a team is one of its members, and the only one that may call it.
class Team {
 public:
  /// `member` is below size(), and no two tasks run with the same one at once, so it can index scratch
  /// memory.
  using Task = std::function<void(std::size_t task, std::size_t member)>;

  Team() = default;
  Team(const Team&) = delete;
  Team(Team&&) = delete;
  Team& operator=(const Team&) = delete;
  Team& operator=(Team&&) = delete;
  ~Team() { dismiss(); }

  /// Throws std::system_error if the system has no more threads, and is then a team of one.
  void resize(std::size_t members);

  [[nodiscard]] std::size_t size() const { return threads_.size() + 1; }

  /// Starts tasks 0 to count - 1 in that order, each on whichever member is free, and waits for them. It
  /// never waits for a member that took none, so a busy machine makes a team no slower than one thread. If a
  /// task throws, no more are started, and the exception comes out here.
  void run(std::size_t count, const Task& task);

 private:
  void serve(std::size_t member);
  void takeTasks(std::unique_lock<std::mutex>& lock, std::size_t member);
  void dismiss();

  std::vector<std::thread> threads_;
  /// Guards all that follows. Tasks last tens of microseconds or more, so it is rarely contended.
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable finished_;
  const Task* task_ = nullptr;
  std::size_t next_ = 0;
  std::size_t count_ = 0;
  std::size_t running_ = 0;
  std::exception_ptr failure_;
  bool dismissed_ = false;
};

}  // namespace sotto
