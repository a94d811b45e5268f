// NMS: the greedy step for a list whose tiles the compare launch has made. One core takes the groups in order. The rows
// of the boxes that it keeps are ored into a tile for each later group, so no box is tested here.
#pragma once

#include "op_kernel/lib/suppress/group.h"

namespace geomops::kernel {

class NmsSweeper {
  static constexpr uint32_t kMostGroups = kNmsMostShared / kNmsGroupBoxes;
  static constexpr uint32_t kPieceTiles = 64;
  static_assert((kMostGroups + 2 * kPieceTiles) * kNmsTileBytes + NmsChooser::kBytes + NmsSurvivorGroups::kBytes +
                    NmsGroupWriter::kBytes + CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE NmsSweeper(TPipe& pipe, const NmsWindowTiling& window)
      : window_(window),
        suppressed_(Allocate<uint8_t>(pipe, kMostGroups * kNmsTileBytes)),
        pieces_(pipe, kPieceTiles * kNmsTileBytes, 2),
        groups_(pipe),
        chooser_(pipe),
        writer_(pipe),
        counts_(pipe) {}

  // `row` is the list's in the table of shared lists.
  GEOMOPS_DEVICE void Process(GM_ADDR workspace, int64_t row) {
    GM_ADDR table = workspace + window_.sharing.table;
    unfetched_ = TileAt(workspace, window_.sharing, ReadCount(table, row, kSharedFirstTile));
    groupCount_ = ReadCount(table, row, kSharedGroups);
    FetchTiles(0);
    ClearTiles(suppressed_, groupCount_);
    NmsList list(workspace, window_.lists, ReadCount(table, row, kSharedList));
    groups_.Open(list, window_);

    bool more = groups_.Fetch();
    for (uint32_t index = 0; more; ++index) {
      const NmsGroup group = groups_.Take();
      more = list.Room() > 0 && groups_.Fetch();
      if (list.Room() > 0) {
        list.keptCount += writer_.Store(group, Sweep(index, group.All()), list.Room(), list.Kept(list.keptCount));
      } else {
        pieces_.Release(pieces_.Take<uint8_t>());  // fetched before the limit was reached
      }
      groups_.Release(group);
    }
    list.Save(counts_);
  }

 private:
  // Returns the kept ones of a group's candidates.
  GEOMOPS_DEVICE uint64_t Sweep(uint32_t group, uint64_t candidates) {
    uint64_t kept = candidates & ~AnyRow(suppressed_[group * kNmsTileBytes]);
    for (uint32_t column = group; column < groupCount_; column += kPieceTiles) {
      const NmsTile tiles = pieces_.Take<uint8_t>();
      FetchTiles(column + kPieceTiles < groupCount_ ? column + kPieceTiles : group + 1);
      if (column == group) kept = chooser_.Choose(tiles, kept);
      OrRows(suppressed_[column * kNmsTileBytes], tiles, kept, Min(groupCount_ - column, kPieceTiles));
      pieces_.Release(tiles);
    }
    return kept;
  }

  // The next piece, which starts at this column of its row.
  GEOMOPS_DEVICE void FetchTiles(uint32_t column) {
    if (column == groupCount_) return;
    const uint32_t bytes = Min(groupCount_ - column, kPieceTiles) * kNmsTileBytes;
    pieces_.Fetch(unfetched_, bytes);
    unfetched_ = unfetched_[bytes];
  }

  const NmsWindowTiling& window_;
  NmsTile suppressed_;
  Inbox pieces_;
  NmsSurvivorGroups groups_;
  NmsChooser chooser_;
  NmsGroupWriter writer_;
  CountWriter counts_;
  GlobalTensor<uint8_t> unfetched_;
  uint32_t groupCount_ = 0;
};

}  // namespace geomops::kernel
