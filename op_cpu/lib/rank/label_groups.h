// Groups a list of boxes by their 64-bit labels, and keeps their order within each group.
#pragma once

#include "op_cpu/lib/io/elements.h"
#include "op_cpu/lib/rank/counting_sort.h"

namespace geomops::GEOMOPS_LEVEL {

class LabelGroups {
 public:
  struct Member {
    int32_t item;  // its place in the list
    int32_t index;
  };

  LabelGroups(Arena& arena, int64_t capacity)
      : labels_(arena.Take<int64_t>(capacity)),
        table_(arena.Take<int32_t>(4 * capacity)),
        groupOf_(arena.Take<int32_t>(capacity)),
        starts_(arena.Take<int32_t>(capacity + 1)),
        members_(arena.Take<Member>(capacity)) {}

  // indexOf(item) gives the index of a box, and so of its label. Returns the number of groups.
  template <class IndexOf>
  int32_t Make(const View<1>& labels, int64_t count, const IndexOf& indexOf) {
    WithIntegers(labels, [&, stride = labels.stride[0], to = labels_](const auto* data) {
      for (int64_t i = 0; i < count; ++i) to[i] = data[indexOf(i) * stride];
    });
    const int32_t groups = Number(count);
    CountingSort(
        static_cast<int32_t>(count), groups, [starts = starts_](int64_t group) -> auto& { return starts[group]; },
        [groupOf = groupOf_](int32_t item, const auto& use) { use(groupOf[item]); },
        [&, members = members_](int32_t item, int32_t place) { members[place] = {item, indexOf(item)}; });
    return groups;
  }

  // The groups' members lie one after another in Members().
  [[nodiscard]] int64_t Start(int64_t group) const { return starts_[group]; }
  [[nodiscard]] Member* Members() const { return members_; }

 private:
  // Numbers the labels as they first appear, through a hash table. labels_ becomes the label of each group.
  int32_t Number(int64_t count) {
    int bits = 1;
    while ((int64_t{1} << bits) < 2 * count) ++bits;
    const uint64_t mask = (uint64_t{1} << bits) - 1;
    for (uint64_t slot = 0; slot <= mask; ++slot) table_[slot] = -1;
    int32_t groups = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t label = labels_[i];
      uint64_t slot = static_cast<uint64_t>(label) * 0x9E3779B97F4A7C15 >> (64 - bits);
      while (table_[slot] >= 0 && labels_[table_[slot]] != label) slot = (slot + 1) & mask;
      if (table_[slot] < 0) {
        labels_[groups] = label;
        table_[slot] = groups++;
      }
      groupOf_[i] = table_[slot];
    }
    return groups;
  }

  int64_t* labels_;
  int32_t* table_;
  int32_t* groupOf_;
  int32_t* starts_;
  Member* members_;
};

}  // namespace geomops::GEOMOPS_LEVEL
