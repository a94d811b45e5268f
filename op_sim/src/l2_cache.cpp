#include "op_sim/src/l2_cache.h"

#include "op_sim/src/stop_check.h"

#include "op_sim/src/costs.h"

namespace op_sim {

using cost::kLineBytes;

double L2Cache::Traffic(const Line& line, bool writes) const {
  if (Holds(line) && (line.dirty || !writes)) return 0;
  return writes && arrivals_ < capacity_ ? kLineBytes * cost::kWriteBackShare : kLineBytes;
}

void L2Cache::Access(Line& line, bool writes) {
  if (!Holds(line)) line = {arrivals_++, line.crowd, false};
  line.dirty |= writes;
}

void L2Cache::Visit(Transfer& transfer, std::vector<Crowd>& crowds, std::vector<uint32_t>& joined) {
  const GlobalRows& rows = transfer.rows;
  std::vector<Line>& lines = lines_[rows.allocation->Id()];
  lines.resize(DivideUp(rows.allocation->Size(), kLineBytes));
  uint64_t unvisited = 0;  // rows that share a line visit it once
  for (uint64_t row = 0; row < rows.count; ++row) {
    const uint64_t begin = rows.Offset(row);
    const uint64_t end = begin + rows.bytes;
    if (transfer.bypassesL2) {
      const bool wholeLines = begin % kLineBytes == 0 && end % kLineBytes == 0;
      transfer.hbmBytes += static_cast<double>(rows.bytes) + (wholeLines ? 0 : cost::kPartialLineBytes);
    }
    for (uint64_t at = std::max(begin / kLineBytes, unvisited); at * kLineBytes < end; unvisited = ++at) {
      Line& line = lines[at];
      if (line.crowd < earlierCrowds_ || crowds[line.crowd - earlierCrowds_].end <= transfer.begin) {
        line.crowd = earlierCrowds_ + static_cast<int64_t>(crowds.size());
        crowds.push_back({transfer.end});
      }
      Crowd& crowd = crowds[joined.emplace_back(line.crowd - earlierCrowds_)];
      ++crowd.cores;
      if (transfer.bypassesL2) continue;
      // The head of a misaligned row gains nothing from being cached if the rest is not.
      const bool straddles = at * kLineBytes < begin && (at + 1) * kLineBytes < end;
      crowd.hbmBytes += std::max(Traffic(line, transfer.writes), Traffic(lines[at + straddles], transfer.writes));
      Access(line, transfer.writes);
    }
  }
}

void L2Cache::Serve(const std::vector<Transfer*>& transfers, uint64_t capacityBytes) {
  capacity_ = static_cast<int64_t>(capacityBytes / kLineBytes);
  std::vector<Crowd> crowds;
  std::vector<uint32_t> joined;
  std::vector<size_t> ends;
  for (Transfer* transfer : transfers) {
    CheckForStop();
    Visit(*transfer, crowds, joined);
    ends.push_back(joined.size());
  }
  earlierCrowds_ += static_cast<int64_t>(crowds.size());

  for (size_t i = 0, visit = 0; i < transfers.size(); ++i) {
    for (; visit < ends[i]; ++visit) {
      const Crowd& crowd = crowds[joined[visit]];
      transfers[i]->turns += crowd.cores;
      transfers[i]->hbmBytes += static_cast<double>(crowd.hbmBytes) / crowd.cores;
    }
  }
}

}  // namespace op_sim
