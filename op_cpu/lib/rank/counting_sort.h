// Lays items out by bucket, and keeps their order within each.
#pragma once

#include "op_cpu/simd.h"

namespace geomops::GEOMOPS_LEVEL {

// forEachBucket(item, use) calls use(bucket) for each bucket that the item is in, and put(item, place) then hears of
// its place there. start(bucket) is a reference to where the bucket starts; start(buckets) becomes the end of the last.
template <class Start, class ForEachBucket, class Put>
void CountingSort(int32_t items, int64_t buckets, const Start start, const ForEachBucket forEachBucket, const Put put) {
  for (int64_t bucket = 0; bucket <= buckets; ++bucket) start(bucket) = 0;
  for (int32_t item = 0; item < items; ++item) forEachBucket(item, [&](int64_t bucket) { ++start(bucket); });
  auto end = start(0);
  for (int64_t bucket = 1; bucket <= buckets; ++bucket) start(bucket) = end += start(bucket);
  for (int32_t item = items; item-- > 0;) forEachBucket(item, [&](int64_t bucket) { put(item, --start(bucket)); });
}

}  // namespace geomops::GEOMOPS_LEVEL
