#include "op_host/lib/formula/rotated_programs.h"

#include "op_common/probiou.h"

namespace geomops {

RecordedInputs InputsFrom(Recorder& recorder, uint32_t plane) {
  return [&recorder, plane](uint32_t index) { return recorder.Input(plane + index); };
}

RotatedBoxProgram RecordFields(const PlanePool& pool, uint32_t columns, RotatedMode mode) {
  Recorder box(/*parameters=*/0);
  const auto [center, half, axis] = lanewise::FieldsFor<Recorded>(mode, InputsFrom(box, 0), columns);
  std::vector<Recorded> fields{center.x, center.y, half.x, half.y, axis.x, axis.y};
  if (columns == kSolidColumns) {
    const auto elevation = lanewise::FromTheSide<Recorded>(InputsFrom(box, 0));
    fields.insert(fields.end(), {elevation.center, elevation.half});
  }
  RotatedBoxProgram program{};
  box.Finish(fields, pool, program);
  return program;
}

RotatedPrograms RecordRotated(const RotatedPools& pools, uint32_t columns, RotatedMode mode,
                              const PairFormula& formula) {
  RotatedPrograms programs{RecordFields(pools.perBox, columns, mode), {}};
  Recorder pair(/*parameters=*/1);
  const uint32_t inputs = pools.perPair.planes;
  pair.Finish({formula(InputsFrom(pair, inputs), InputsFrom(pair, inputs + kRotatedFields))}, pools.perPair,
              programs.perPair);
  return programs;
}

}  // namespace geomops
