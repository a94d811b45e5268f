// One call of any entry, as plain data.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "tests/c/float_mode.h"
#include "tests/c/tensor.h"

class Entry;

constexpr struct Null {
} kNull;
constexpr struct EmptyArray {
} kEmptyArray;

// An argument. A number also stands for a bool, a pointer to a float, or an array of one element; Dims for any.
struct Value : std::variant<Null, EmptyArray, int64_t, double, std::string, Dims, Tensor> {
  using variant::variant;
  Value(bool value) : variant(int64_t{value}) {}
  Value(const char* text) : variant(std::string(text)) {}
};

using Tensors = std::map<std::string, Tensor>;  // by parameter name

struct Call {
  Tensor& operator[](const std::string& name) { return tensors.at(name); }
  const Tensor& operator[](const std::string& name) const { return tensors.at(name); }

  // Numbers are kept as the parameter's C type holds them.
  void Set(const std::string& name, const Value& value);
  Call With(const std::string& name, const Value& value) const;

  bool Has(const std::string& name) const;  // false if it is null or empty, or the entry lacks it
  double Real(const std::string& name) const { return std::get<double>(others.at(name)); }
  int64_t Integer(const std::string& name) const { return std::get<int64_t>(others.at(name)); }
  const std::string& Text(const std::string& name) const { return std::get<std::string>(others.at(name)); }
  std::string Describe() const;

  const Entry* entry;
  Tensors tensors = {};
  std::map<std::string, Value> others = {};
  FloatMode floatMode = kFloatModes[0];  // no answer may depend on it, so the tests do not run in the default one
};
