#include "op_host/lib/formula/recorder.h"

namespace geomops {

Recorded Recorder::Input(uint32_t plane) {
  return Add({Operation::kZeros, {Step::kNone, Step::kNone, Step::kNone}, 0, static_cast<int>(plane)});
}

std::vector<int> Recorder::StepsOf(const std::vector<Recorded>& values) {
  std::vector<int> steps(values.size());
  std::transform(values.begin(), values.end(), steps.begin(), [](const Recorded& value) { return value.step_; });
  return steps;
}

Recorded Recorder::Add(const Step& step) {
  const auto same = std::find_if(steps_.begin(), steps_.end(), [&](const Step& other) {
    return other.operation == step.operation && other.sources == step.sources && other.number == step.number &&
           other.plane == step.plane;
  });
  const auto index = static_cast<int>(same - steps_.begin());
  if (same == steps_.end()) steps_.push_back(step);
  return {this, index};
}

Parameter Recorder::NumberOf(float value) {
  const auto same = std::find(numbers_.begin() + static_cast<ptrdiff_t>(parameters_), numbers_.end(), value);
  const Parameter number{static_cast<uint8_t>(same - numbers_.begin())};
  if (same == numbers_.end()) numbers_.push_back(value);
  return number;
}

Recorded Recorded::With(Operation operation, Recorded second, int bits) const {
  return recorder_->Add({operation, {step_, second.step_, bits}, 0, Step::kNone});
}

Recorded Recorded::With(Operation operation, Parameter number) const {
  const int source = operation == Operation::kZeros ? Step::kNone : step_;
  return recorder_->Add({operation, {source, Step::kNone, Step::kNone}, number.index, Step::kNone});
}

Recorded Recorded::With(Operation operation, float number) const {
  return With(operation, recorder_->NumberOf(number));
}

}  // namespace geomops
