#include "op_host/lib/formula/rotated_programs.h"

#include "op_common/rotated.h"

namespace geomops {
namespace {

RecordedInputs InputsFrom(Recorder& recorder, uint32_t plane) {
  return [&recorder, plane](uint32_t index) { return recorder.Input(plane + index); };
}

}  // namespace

RotatedPrograms RecordRotated(const RotatedPools& pools, uint32_t columns, const PairFormula& formula) {
  RotatedPrograms programs{};
  Recorder box(/*parameters=*/0);
  const auto [center, half, axis] = lanewise::FromAbove<Recorded>(InputsFrom(box, 0), columns);
  std::vector<Recorded> fields{center.x, center.y, half.x, half.y, axis.x, axis.y};
  if (columns == kSolidColumns) {
    const auto elevation = lanewise::FromTheSide<Recorded>(InputsFrom(box, 0));
    fields.insert(fields.end(), {elevation.center, elevation.half});
  }
  box.Finish(fields, pools.perBox, programs.perBox);

  Recorder pair(/*parameters=*/1);
  const uint32_t inputs = pools.perPair.planes;
  pair.Finish({formula(InputsFrom(pair, inputs), InputsFrom(pair, inputs + kRotatedFields))}, pools.perPair,
              programs.perPair);
  return programs;
}

}  // namespace geomops
