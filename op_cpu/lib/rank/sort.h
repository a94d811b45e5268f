// Sorting of indices by a float. Scalar code, shared by all levels.
#pragma once

#include <cstdint>
#include <functional>

namespace geomops {

struct Ranked {
  float value;
  int32_t index;
};

// Orders by falling value; equal values, -0 and +0 among them, keep their order. NaNs go to the two ends.
// `spare` is as long as `items`. Returns the one of the two that holds the result.
Ranked* SortFalling(Ranked* items, Ranked* spare, int64_t count);

// For sorted items whose values are the doubles exactOf(index), rounded: orders those that only the rounding made
// equal. Those that are truly equal must be in the order of their indices, and stay so.
void OrderTies(Ranked* items, Ranked* spare, int64_t count, const std::function<double(int32_t index)>& exactOf);

// The value that `rank` others are below. Reorders `values`, which must not hold a NaN.
float NthSmallest(float* values, int64_t count, int64_t rank);
double NthSmallest(double* values, int64_t count, int64_t rank);

}  // namespace geomops
