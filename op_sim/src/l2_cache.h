// The cache between all cores and HBM: what each copy finds there, and how many cores it meets.
#pragma once

#include <map>
#include <vector>

#include "op_sim/src/recording.h"

namespace op_sim {

class L2Cache {
 public:
  // Sets `hbmBytes` and `turns` of all the transfers of a launch, which come in the order of their `begin`.
  void Serve(const std::vector<Transfer*>& transfers, uint64_t capacityBytes);

 private:
  struct Line {
    int64_t arrival = -1;  // how many lines came in before it
    int64_t crowd = -1;    // the last one, counted over all launches
    bool dirty = false;
  };

  // The copies that reach a line while the first of them is still under way. They share its HBM traffic.
  struct Crowd {
    double end;
    uint32_t cores = 0;
    float hbmBytes = 0;
  };

  bool Holds(const Line& line) const { return line.arrival >= 0 && arrivals_ - line.arrival <= capacity_; }
  // The HBM traffic that an access to the line would cause.
  double Traffic(const Line& line, bool writes) const;
  void Access(Line& line, bool writes);
  // Adds the transfer to the crowd at each of its lines, and appends those crowds to `joined`.
  void Visit(Transfer& transfer, std::vector<Crowd>& crowds, std::vector<uint32_t>& joined);

  std::map<uint64_t, std::vector<Line>> lines_;  // by allocation
  int64_t capacity_ = 0;
  int64_t arrivals_ = 0;
  int64_t earlierCrowds_ = 0;
};

}  // namespace op_sim
