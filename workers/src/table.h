// What the worker needs of a PIR scheme: a table that holds rows and queries, and answers them.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "workers/src/bytes.h"

namespace sotto {

/// Where the pieces of an answer go as they are finished.
class PartSink {
 public:
  virtual ~PartSink() = default;
  virtual void part(Bytes bytes) = 0;
};

struct Timings {
  std::chrono::nanoseconds prepare{};
  std::chrono::nanoseconds product{};
};

/// Every method throws a Refusal for bad input, before it changes or sends anything.
class Table {
 public:
  virtual ~Table() = default;

  /// Replaces all rows. Their number may change. It takes the memory for preparing them too, so that
  /// queries that come later can't. If there is none, the table may be left empty.
  virtual void setRows(Bytes rows) = 0;

  /// Puts a query, which is its key and then its selector, in a slot of the caller's choosing.
  virtual void setQuery(std::uint32_t slot, std::size_t rows, Bytes query) = 0;

  /// Returns whether the slot held one.
  virtual bool dropQuery(std::uint32_t slot) = 0;

  /// Sends the common part, and then the slots' own parts in order, some whole number of them at a time.
  virtual Timings answer(std::span<const std::uint32_t> slots, PartSink& sink) = 0;
};

}  // namespace sotto
