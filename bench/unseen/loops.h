#pragma once

#include "bench/unseen/data.h"

namespace bench {

/// The unseen kernels as plain loops, with no pragmas. They have one thread, and ignore their second argument.
class UnseenLoops {
public:
  virtual ~UnseenLoops() = default;

  virtual void run(Directions &directions, int) const = 0;
  virtual void run(Sales &sales, int) const = 0;
  virtual void run(Skin &skin, int) const = 0;
  virtual void run(std::vector<Pulse> &pulses, int) const = 0;
  virtual void run(Layers &layers, int) const = 0;
  virtual void run(Lookups &lookups, int) const = 0;
  virtual void run(Series &series, int) const = 0;
  virtual void run(Tracks &tracks, int) const = 0;
  virtual void run(Histogram &histogram, int) const = 0;
  virtual void run(Channel &channel, int) const = 0;
};

} // namespace bench
