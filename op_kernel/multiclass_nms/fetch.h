// Multiclass NMS: makes records of a window's candidates, in the slots that the window's launches take them from. Boxes
// are copied one by one from where the caller has them, so those that no window reaches are never read.
#pragma once

#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/lib/suppress/records.h"
#include "op_kernel/lib/suppress/upright_fields.h"
#include "op_kernel/multiclass_nms/scores.h"

namespace geomops::kernel {

class BoxFetcher {
  static constexpr uint32_t kColumns = 4;
  static constexpr uint32_t kBoxBytes = kColumns * kBlockBytes;  // on chip, where a column may need a block
  using Records = RecordWriter<kGroupBoxes>;
  static_assert(Records::kBytes + DealtGroups::kBytes + CountWriter::kBytes +
                    kColumns * Records::kPitch * (kFloatBytes + sizeof(half)) +
                    kGroupBoxes * (2 * kEntryBytes + 2 * kBoxBytes + 2 * kFloatBytes) <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE BoxFetcher(TPipe& pipe, const MulticlassFetchTiling& tiling)
      : tiling_(tiling),
        elementBytes_(BytesOf(tiling.boxes.type)),
        columnPitch_(NextPiece(tiling.boxes.columnStride * elementBytes_, kBlockBytes)),
        records_(pipe),
        upright_(tiling.format, records_.Field(0), Allocate<float>(pipe, kColumns * Records::kPitch)),
        entries_(pipe, kGroupBoxes * kEntryBytes, 2),
        boxes_(pipe, kGroupBoxes * kBoxBytes, 2),
        offsets_(Allocate<uint32_t>(pipe, kGroupBoxes)),
        classMask_(Allocate<int32_t>(pipe, kGroupBoxes)),
        picker_(tiling.boxes.type, upright_.Columns(), Allocate<half>(pipe, kColumns * Records::kPitch)),
        groups_(pipe, tiling.window),
        counts_(pipe) {
    Duplicate(classMask_, (1 << tiling.classBits) - 1, kGroupBoxes);
    FillOffsets(offsets_, kBoxBytes, kGroupBoxes);
  }

  GEOMOPS_DEVICE void Process(GM_ADDR boxes, GM_ADDR workspace) {
    for (groups_.Open(workspace); groups_.Next();) {
      const BoxList list = groups_.List();
      const uint32_t size = groups_.Size();
      entries_.Fetch(list.Ranked(groups_.FirstRank()), size * kEntryWords);
      const LocalTensor<int32_t> entries = entries_.Take<int32_t>();
      FetchBoxes(boxes + list.index * tiling_.imageStride * elementBytes_, entries, size);
      Name(entries.ReinterpretCast<float>(), size);
      entries_.Release(entries);

      const LocalTensor<uint8_t> staged = boxes_.Take<uint8_t>();
      for (uint32_t column = 0; column < kColumns; ++column) {
        picker_.Pick(column * Records::kPitch, staged, offsets_, column * columnPitch_, size);
      }
      boxes_.Release(staged);
      picker_.Widen(size, kColumns, Records::kPitch);
      upright_.Make(size);
      records_.Send(list.Slot(groups_.Slot()), size);
      counts_.Write(list.SlotTable(), groups_.Slot(), size);
    }
  }

 private:
  GEOMOPS_DEVICE void FetchBoxes(GM_ADDR image, const LocalTensor<int32_t>& entries, uint32_t size) {
    const int64_t columnStride = tiling_.boxes.columnStride * elementBytes_;
    const LocalTensor<uint8_t> to = boxes_.Acquire<uint8_t>();
    Sync<HardEvent::MTE2_S>();
    for (uint32_t box = 0; box < size; ++box) {
      const int32_t id = entries.GetValue(box * kEntryWords + kEntryValueWord);
      const int32_t label = id & ((1 << tiling_.classBits) - 1);
      GM_ADDR from =
          AddressOf(image, tiling_.boxes, id >> tiling_.classBits) + label * tiling_.classStride * elementBytes_;
      if (columnStride == columnPitch_) {
        LoadRun(to[box * kBoxBytes], from, (kColumns - 1) * columnPitch_ + elementBytes_);
      } else {
        LoadRows(to[box * kBoxBytes], from, columnStride, kColumns, elementBytes_);
      }
    }
    Sync<HardEvent::S_MTE2>();
    boxes_.Post(to);
  }

  // Takes each entry apart into score, class and anchor. Not every chip can shift, but anchors are exact as floats.
  GEOMOPS_DEVICE void Name(const LocalTensor<float>& entries, uint32_t size) const {
    const LocalTensor<int32_t> labels = records_.Field(kLabelLow).ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> anchors = records_.Field(kBoxIndex).ReinterpretCast<int32_t>();
    const LocalTensor<float> floats = records_.Field(kArea);
    const auto count = static_cast<int32_t>(size);
    // The planes are free: writing the last group's count passed a barrier.
    SplitEntries(records_.Field(kRecordScore), anchors, entries, size);
    PipeBarrier<PIPE_V>();
    And(labels.ReinterpretCast<uint16_t>(), anchors.ReinterpretCast<uint16_t>(), classMask_.ReinterpretCast<uint16_t>(),
        2 * count);
    PipeBarrier<PIPE_V>();
    Sub(anchors, anchors, labels, count);
    PipeBarrier<PIPE_V>();
    IntegersToFloats(floats, anchors, size);
    PipeBarrier<PIPE_V>();
    Muls(floats, floats, 1 / static_cast<float>(1 << tiling_.classBits), count);
    PipeBarrier<PIPE_V>();
    Cast(anchors, floats, RoundMode::CAST_FLOOR, size);
  }

  const MulticlassFetchTiling& tiling_;
  uint32_t elementBytes_;
  uint32_t columnPitch_;
  Records records_;
  UprightFields<Records::kPitch> upright_;
  Inbox entries_;
  Inbox boxes_;
  LocalTensor<uint32_t> offsets_;
  LocalTensor<int32_t> classMask_;
  ElementPicker picker_;
  DealtGroups groups_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
