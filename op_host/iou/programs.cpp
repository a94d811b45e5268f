#include "op_host/iou/programs.h"

#include <mutex>

#include "op_common/penalized_iou.h"
#include "op_host/lib/formula/recorder.h"

namespace geomops {
namespace {

using Box = lanewise::Box<Recorded>;
using Formula = IouFormulaOf<Parameter>;
using Results = std::vector<Recorded>;

constexpr size_t kParameters = 4;
constexpr size_t kModes = static_cast<size_t>(IouMode::kCiou) + 1;
constexpr size_t kDialects = static_cast<size_t>(IouDialect::kYolo) + 1;

template <typename Passes>
class Cache {
 public:
  // `record` takes a Recorder and a Formula, and returns the results.
  template <typename Record>
  Passes Get(const IouFormulaOf<double>& formula, const PlanePool& pool, const Record& record) {
    const size_t variant = formula.loss ? static_cast<size_t>(formula.dialect) : kDialects;
    auto& [once, kept] = entries_[static_cast<size_t>(formula.mode)][variant];
    std::call_once(once, [&, &program = kept] {
      Recorder recorder(kParameters);
      recorder.Finish(record(recorder, Formula{formula.mode, formula.loss, {0}, {1}, {2}, {3}, formula.dialect}), pool,
                      program);
    });
    Passes program = kept;
    const IouFormula rounded = RoundedTo<float>(formula);
    const std::array<float, kParameters> numbers{rounded.margin, rounded.areaEps, rounded.diagonalEps,
                                                 rounded.weightEps};
    std::copy(numbers.begin(), numbers.end(), program.numbers);
    return program;
  }

 private:
  struct Entry {
    std::once_flag once;
    Passes program;
  };

  std::array<std::array<Entry, kDialects + 1>, kModes> entries_{};
};

Box FromCorners(Recorder& recorder, uint32_t plane, const Formula& formula) {
  const auto input = [&](uint32_t i) { return recorder.Input(plane + i); };
  return lanewise::BoxOf<Recorded>({input(0), input(1)}, {input(2), input(3)}, formula);
}

// These two agree on the order of a box's quantities.
Results QuantitiesOf(const Box& box) {
  return {box.low.x, box.low.y, box.high.x, box.high.y, box.area, box.center.x, box.center.y, box.angle};
}

Box FromQuantities(Recorder& recorder, uint32_t plane) {
  const auto input = [&](uint32_t i) { return recorder.Input(plane + i); };
  return {{input(0), input(1)}, {input(2), input(3)}, input(4), {input(5), input(6)}, input(7)};
}

}  // namespace

BoxProgram PerBoxProgram(const IouFormulaOf<double>& formula) {
  static Cache<BoxProgram> cache;
  return cache.Get(formula, kBoxPool, [](Recorder& recorder, const Formula& recorded) {
    return QuantitiesOf(FromCorners(recorder, 0, recorded));
  });
}

BoxProgram PerPairProgram(const IouFormulaOf<double>& formula) {
  static Cache<BoxProgram> cache;
  return cache.Get(formula, kPairPool, [](Recorder& recorder, const Formula& recorded) -> Results {
    const Box box = FromQuantities(recorder, kPairPool.planes);
    return {PenalizedIou(box, FromQuantities(recorder, kPairPool.planes + kBoxQuantities), recorded)};
  });
}

AlignedProgram AlignedProgramOf(const IouFormulaOf<double>& formula, bool firstGradient, bool secondGradient) {
  static std::array<Cache<AlignedProgram>, 4> caches;
  const auto record = [&](Recorder& recorder, const Formula& recorded) -> Results {
    const Box a = FromCorners(recorder, kFirstBoxPlane, recorded);
    const Box b = FromCorners(recorder, kSecondBoxPlane, recorded);
    if (!firstGradient && !secondGradient) return {PenalizedIou(a, b, recorded)};
    const lanewise::Slopes<Recorded> slopes = Differentiate(a, b, recorder.Input(kIncomingPlane), recorded);
    Results results;
    for (const bool first : {true, false}) {
      if (!(first ? firstGradient : secondGradient)) continue;
      const auto [low, high] = GradientOf(first ? a : b, first ? b : a, first, slopes, recorded);
      results.insert(results.end(), {low.x, low.y, high.x, high.y});
    }
    return results;
  };
  return caches[(firstGradient ? 1 : 0) + (secondGradient ? 2 : 0)].Get(formula, kAlignedPool, record);
}

}  // namespace geomops
