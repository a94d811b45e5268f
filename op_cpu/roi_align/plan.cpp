// RoIAlign. Forward, a task is some channels of a region. Backward it is some channels of one image's map, to which it
// adds the regions in their order, so the result does not depend on the number of threads.
#include <algorithm>
#include <tuple>

#include "op_cpu/levels.h"
#include "op_cpu/roi_align/by_lines.h"
#include "op_cpu/roi_align/by_pixels.h"
#include "op_cpu/threads.h"
#include "op_host/roi_align/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kRegionChannels = 256;  // of a task
constexpr int64_t kMapChannels = 64;
constexpr double kNanosecondsPerBin = 2;  // for each channel
constexpr double kNanosecondsPerPixel = 0.5;

struct Place {
  friend bool operator<(const Place& a, const Place& b) {
    return std::tie(a.map, a.top, a.index) < std::tie(b.map, b.top, b.index);
  }

  int64_t map;  // counted over all images; -1 if the region has no samples
  int32_t top;
  int32_t index;
};

// Describes a region, and returns its Place's map.
[[gnu::noinline]] int64_t Locate(const RoiAlignProblem& problem, int64_t index, Region& region) {
  Real row[roi::kTurnedColumns] = {};
  const View<2>& rois = problem.rois;
  WithFloats(rois,
             [&](const auto* data) { WidenRun(data + index * rois.stride[0], rois.stride[1], rois.shape[1], row); });
  const auto levels = static_cast<int64_t>(problem.maps.size());
  const int64_t level = problem.levels ? IntegerAt(*problem.levels, index) : 0;
  const int32_t image = roi::ImageOf(row[0], static_cast<int32_t>(problem.maps[0].view.shape[0]));
  if (image < 0 || level < 0 || level >= levels || problem.maps[level].Empty()) return -1;
  const auto scale = static_cast<Real>(problem.maps[level].scale);
  return region.Describe(row, scale, problem.pooling) ? image * levels + level : -1;
}

bool IsChannelsLast(const RoiAlignProblem& problem) {
  const View<4>& view = problem.maps[0].view;
  return view.stride[1] == 1 && view.stride[3] > 1 && view.shape[1] >= 4;
}

// The extents that every map fits in.
std::array<int64_t, 3> LargestMap(const RoiAlignProblem& problem) {
  std::array<int64_t, 3> largest{};
  for (const auto& [view, scale] : problem.maps) {
    largest = {std::max(largest[0], view.shape[2]), std::max(largest[1], view.shape[3]),
               std::max(largest[2], view.shape[2] * view.shape[3])};
  }
  return largest;
}

// Each thread makes its own, from its part of the workspace.
template <class Kernel>
class Worker {
 public:
  Worker(Arena& arena, const RoiAlignProblem& problem)
      : problem_(problem),
        kernel_(arena, problem.pooling, std::min(problem.bins.shape[1], kRegionChannels), LargestMap(problem)[0],
                LargestMap(problem)[1]) {
    if (problem.backward && geomops::BytesOf(problem.bins.type) < sizeof(Real)) {
      wide_ = arena.Take<Real>(std::min(problem.bins.shape[1], kMapChannels) * LargestMap(problem)[2]);
    }
  }

  void Pool(const Place& place, int64_t channel) {
    const Slab<Real> bins = kernel_.Bins(std::min(kRegionChannels, problem_.bins.shape[1] - channel));
    if (Region region; Locate(problem_, place.index, region) >= 0) {
      const View<4>& map = problem_.maps[place.map % Levels()].view;
      WithFloats(map, [&](auto* data) {
        kernel_.Pool(region, SlabOf(data, map, place.map / Levels(), channel, bins.channels));
      });
    } else {
      Clear(bins);
    }
    WithFloats(problem_.bins,
               [&](auto* data) { Convert(SlabOf(data, problem_.bins, place.index, channel, bins.channels), bins); });
  }

  // Half types are summed in a wide copy, in the order that the kernel likes.
  void Gather(const Place* first, const Place* end, int64_t map, int64_t channel, int64_t channels) {
    const View<4>& view = problem_.maps[map % Levels()].view;
    WithFloats(view, [&](auto* data) {
      const auto given = SlabOf(data, view, map / Levels(), channel, channels);
      if constexpr (std::is_same_v<decltype(data), Real*>) {
        AddRegions(first, end, channel, given);
      } else {
        Slab<Real> sums{
            wide_, {view.shape[2] * given.width, given.width, 1}, given.channels, given.height, given.width};
        if (std::is_same_v<Kernel, ByPixels>) sums.stride = {1, given.width * given.channels, given.channels};
        AddRegions(first, end, channel, sums);
        Convert(given, sums);
      }
    });
  }

 private:
  [[nodiscard]] int64_t Levels() const { return static_cast<int64_t>(problem_.maps.size()); }

  [[gnu::noinline]] void AddRegions(const Place* first, const Place* end, int64_t channel, const Slab<Real>& sums) {
    Clear(sums);
    for (const Place* place = first; place != end; ++place) {
      StopIfInterrupted();
      WithFloats(problem_.bins, [&](auto* data) {
        Convert(kernel_.Bins(sums.channels), SlabOf(data, problem_.bins, place->index, channel, sums.channels));
      });
      Region region;
      Locate(problem_, place->index, region);
      kernel_.Spread(region, sums);
    }
  }

  const RoiAlignProblem& problem_;
  Kernel kernel_;
  Real* wide_ = nullptr;
};

// By map. Forward they then go by row, so that the next region finds its pixels in the cache.
void SortRegions(const RoiAlignProblem& problem, Place* places) {
  const auto count = static_cast<int32_t>(problem.rois.shape[0]);
  for (int32_t index = 0; index < count; ++index) {
    Region region;
    const int64_t map = Locate(problem, index, region);
    places[index] = {map, map < 0 || problem.backward ? 0 : static_cast<int32_t>(region.y0), index};
  }
  std::sort(places, places + count);
}

template <class Kernel>
Plan PlanWith(const RoiAlignProblem& problem) {
  const auto [regions, channels, rows, columns] = problem.bins.shape;
  const int64_t maps = problem.maps[0].view.shape[0] * static_cast<int64_t>(problem.maps.size());
  double work = static_cast<double>(regions) * static_cast<double>(rows * columns) * kNanosecondsPerBin;
  if (problem.backward)
    work += static_cast<double>(maps) * static_cast<double>(LargestMap(problem)[2]) * kNanosecondsPerPixel;
  const int64_t items = problem.backward ? maps : regions;
  const int64_t shared = problem.backward ? kMapChannels : kRegionChannels;
  const int threads = ThreadsFor(work * static_cast<double>(channels), items * CeilDiv(channels, shared));
  // Whole pixels stream better, so their channels are parted only as far as the threads need.
  const bool inPixels = IsChannelsLast(problem) && geomops::BytesOf(problem.bins.type) == sizeof(Real);
  const int64_t perThread = RoundUp(problem.maps[0].view.shape[0] * channels / threads, kMapChannels);
  const int64_t chunk = inPixels ? std::clamp(perThread, shared, kRegionChannels) : shared;
  const int64_t chunks = CeilDiv(channels, chunk);
  const int64_t workerBytes = BytesOf<Worker<Kernel>>(problem);

  const auto run = [=, count = regions](std::byte* workspace, aclrtStream /*stream*/) {
    Arena arena(workspace);
    Place* const places = arena.Take<Place>(count);
    std::byte* const scratch = arena.Take<std::byte>(threads * workerBytes);
    SortRegions(problem, places);
    // Vectors pass over lanes that are never used, and leftovers there might be slow subnormals.
    std::fill_n(scratch, threads * workerBytes, std::byte{0});
    ParallelFor(threads, items * chunks, [&](int64_t task, int thread) {
      Arena own(scratch + thread * workerBytes);
      Worker<Kernel> worker(own, problem);
      if (!problem.backward) return worker.Pool(places[task / chunks], task % chunks * chunk);
      const int64_t map = task / chunks;
      const Place* const first = std::lower_bound(places, places + count, Place{map, 0, 0});
      const Place* const end = std::lower_bound(places, places + count, Place{map + 1, 0, 0});
      worker.Gather(first, end, map, task % chunks * chunk, chunk);
    });
  };
  Arena measure;
  measure.Take<Place>(regions);
  measure.Take<std::byte>(threads * workerBytes);
  return {static_cast<uint64_t>(measure.Bytes()), run};
}

}  // namespace

template <>
Plan MakePlan(const RoiAlignProblem& problem) {
  return problem.pooling.turned || IsChannelsLast(problem) ? PlanWith<ByPixels>(problem) : PlanWith<ByLines>(problem);
}

}  // namespace geomops::GEOMOPS_LEVEL
