// Multiclass NMS: sorts a sample of an image's scores, from which ranking takes a bound. It is only a guess: no result
// depends on it.
#pragma once

#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/rank/collector.h"
#include "op_kernel/multiclass_nms/scores.h"

namespace geomops::kernel {

class ScoreSampler {
  static constexpr uint32_t kGoldenStep = 0x9E3779B9;  // equal steps might meet only a few of the classes
  static_assert(KeyCollector::kBytes + kScoreSamples * (kBlockBytes + 3 * kFloatBytes) + CountWriter::kBytes <=
                kUbBytes);
  static_assert(kScoreSamples <= KeyCollector::kLength);

 public:
  GEOMOPS_DEVICE ScoreSampler(TPipe& pipe, const MulticlassScanTiling& tiling, GM_ADDR workspace)
      : tiling_(tiling),
        workspace_(workspace),
        runs_(pipe, GlobalTensor<float>(), {tiling.scores.threshold, /*inclusive=*/false}, tiling.keptSamples),
        samples_(Allocate<float>(pipe, kScoreSamples)),
        offsets_(Allocate<uint32_t>(pipe, kScoreSamples)),
        picker_(tiling.scores.layout.type, samples_, Allocate<half>(pipe, kScoreSamples)),
        blocks_(pipe, kScoreSamples * kBlockBytes),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR scores, int64_t image) {
    const uint32_t count = Fetch(scores, image);
    const LocalTensor<uint8_t> blocks = blocks_.Take<uint8_t>();
    if (count > 0) {
      FillOffsets(offsets_, kBlockBytes, count);
      picker_.Pick(0, blocks, offsets_, 0, count);
      picker_.Widen(count);
      runs_.Add(samples_, offsets_.ReinterpretCast<int32_t>(), count);  // any ids will do
    }
    blocks_.Release(blocks);
    runs_.Finish(GlobalAt<float>(workspace_ + tiling_.samples.entries)[image * tiling_.samples.pitch * kEntryWords]);
    counts_.Write(workspace_ + tiling_.samples.table, image, runs_.Wanted());
  }

 private:
  // A block for each sample of an allowed class. Returns their number.
  GEOMOPS_DEVICE uint32_t Fetch(GM_ADDR data, int64_t image) {
    const MulticlassScores& scores = tiling_.scores;
    const LocalTensor<uint8_t> blocks = blocks_.Acquire<uint8_t>();
    uint32_t count = 0;
    for (uint32_t sample = 0; sample < kScoreSamples; ++sample) {
      const auto anchor = static_cast<uint32_t>(uint64_t{sample} * scores.anchors / kScoreSamples);
      const auto label = static_cast<uint32_t>(uint64_t{sample * kGoldenStep} * scores.classes >> 32);
      if (!IsAllowed(workspace_, scores, label)) continue;
      LoadRun(blocks[count++ * kBlockBytes], ScoreAt(data, scores, image, anchor, label), BytesOf(scores.layout.type));
    }
    blocks_.Post(blocks);
    return count;
  }

  const MulticlassScanTiling& tiling_;
  GM_ADDR workspace_;
  KeyCollector runs_;
  LocalTensor<float> samples_;
  LocalTensor<uint32_t> offsets_;
  ElementPicker picker_;
  Inbox blocks_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
