#include "tests/c/call.h"

#include "tests/c/entry.h"

namespace {

Value Converted(const Value& value, Kind kind) {
  const auto* const integer = std::get_if<int64_t>(&value);
  if (integer == nullptr && !std::holds_alternative<double>(value)) return value;
  const double real = integer != nullptr ? static_cast<double>(*integer) : std::get<double>(value);
  if (kind == Kind::kDouble) return real;
  if (IsReal(kind)) return double{static_cast<float>(real)};
  CHECK(integer != nullptr);
  if (kind == Kind::kBool) return *integer != 0;
  return kind == Kind::kInt32 ? static_cast<int32_t>(*integer) : *integer;
}

}  // namespace

void Call::Set(const std::string& name, const Value& value) {
  const Kind kind = entry->Find(name).kind;
  if (const auto* tensor = std::get_if<Tensor>(&value)) {
    tensors[name] = *tensor;
  } else if (kind == Kind::kTensor) {
    tensors.erase(name);
  } else {
    others.insert_or_assign(name, Converted(value, kind));
  }
}

Call Call::With(const std::string& name, const Value& value) const {
  Call changed = *this;
  changed.Set(name, value);
  return changed;
}

bool Call::Has(const std::string& name) const {
  const auto other = others.find(name);
  if (other == others.end()) return tensors.count(name) > 0;
  return !std::holds_alternative<Null>(other->second) && !std::holds_alternative<EmptyArray>(other->second);
}

std::string Call::Describe() const {
  std::string text = harness::Text(entry->name, ", in ", floatMode.name);
  for (const auto& [name, value] : others) {
    text += "\n  " + name + ": ";
    if (std::holds_alternative<int64_t>(value)) text += harness::Text(Integer(name));
    if (std::holds_alternative<double>(value)) text += harness::Text(Real(name));
    if (std::holds_alternative<std::string>(value)) text += Text(name);
    if (const auto* integers = std::get_if<Dims>(&value)) text += ToString(*integers);
    if (!Has(name)) text += std::holds_alternative<Null>(value) ? "null" : "empty";
  }
  for (const auto& [name, tensor] : tensors) {
    text += harness::Text("\n  ", name, ": aclDataType ", tensor.type, ", shape ", ToString(tensor.shape), ", strides ",
                          ToString(tensor.strides), ", offset ", tensor.offset);
  }
  return text;
}
