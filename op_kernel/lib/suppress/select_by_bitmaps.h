// Select, for a list that was compared. One core takes its groups in order. The rows of the boxes that it keeps are
// ored into a half bitmap for each later group, so no pair is tested here.
#pragma once

#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/lib/suppress/settle.h"

namespace geomops::kernel {

class BitmapSelector {
  static constexpr uint32_t kMostGroups = kMostCompared / kGroupBoxes;
  static constexpr uint32_t kPieceBitmaps = 64;
  static_assert((kMostGroups / 2 + 2 * kPieceBitmaps) * kBitmapBytes + GroupSettler::kBytes + SurvivorGroups::kBytes +
                    GroupWriter::kBytes + CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE BitmapSelector(TPipe& pipe, const WindowTiling& window)
      : window_(window),
        suppressed_(Allocate<uint8_t>(pipe, kMostGroups * kRepeatBytes)),
        pieces_(pipe, kPieceBitmaps * kBitmapBytes, 2),
        groups_(pipe),
        settler_(pipe),
        writer_(pipe),
        counts_(pipe) {}

  // `row` is the list's in the table of compared lists.
  GEOMOPS_DEVICE void Process(GM_ADDR workspace, int64_t row) {
    GM_ADDR table = workspace + window_.comparison.table;
    unfetched_ = BitmapAt(workspace, window_.comparison, ReadCount(table, row, kComparedFirstBitmap));
    groupCount_ = ReadCount(table, row, kComparedGroups);
    FetchBitmaps(0);
    ClearBitmaps(suppressed_, CeilDiv(groupCount_, 2U));
    BoxList list(workspace, window_.lists, ReadCount(table, row, kComparedList));
    groups_.Open(list, window_);

    bool more = groups_.Fetch();
    for (uint32_t index = 0; more; ++index) {
      const BoxGroup group = groups_.Take();
      more = list.Room() > 0 && groups_.Fetch();
      if (list.Room() > 0) {
        list.keptCount += writer_.Store(group, SelectGroup(index, group.All()), list.Room(), list.Kept(list.keptCount));
      } else {
        pieces_.Release(pieces_.Take<uint8_t>());  // fetched before the limit was reached
      }
      groups_.Release(group);
    }
    list.Save(counts_);
  }

 private:
  // Returns the kept ones of a group's candidates.
  GEOMOPS_DEVICE uint64_t SelectGroup(uint32_t group, uint64_t candidates) {
    uint64_t kept = candidates & ~AnyRow(suppressed_[group * kRepeatBytes], kRowsPerRepeat);
    for (uint32_t column = group; column < groupCount_; column += kPieceBitmaps) {
      const Bitmap bitmaps = pieces_.Take<uint8_t>();
      FetchBitmaps(column + kPieceBitmaps < groupCount_ ? column + kPieceBitmaps : group + 1);
      if (column == group) kept = settler_.Settle(bitmaps, kept);
      OrRows(suppressed_[column * kRepeatBytes], bitmaps, kept, Min(groupCount_ - column, kPieceBitmaps));
      pieces_.Release(bitmaps);
    }
    return kept;
  }

  // The next piece, which starts at this column of its row.
  GEOMOPS_DEVICE void FetchBitmaps(uint32_t column) {
    if (column == groupCount_) return;
    const uint32_t bytes = Min(groupCount_ - column, kPieceBitmaps) * kBitmapBytes;
    pieces_.Fetch(unfetched_, bytes);
    unfetched_ = unfetched_[bytes];
  }

  const WindowTiling& window_;
  Bitmap suppressed_;
  Inbox pieces_;
  SurvivorGroups groups_;
  GroupSettler settler_;
  GroupWriter writer_;
  CountWriter counts_;
  GlobalTensor<uint8_t> unfetched_;
  uint32_t groupCount_ = 0;
};

}  // namespace geomops::kernel
