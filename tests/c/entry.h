// What the tests know of an aclnn entry. An operator defines one Entry for each of its own, in tests/<op>/c_case.cpp,
// and with that gets every TEST_EACH_ENTRY: bad arguments, fuzzing, float modes, leaks, streams and threads.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "geomops.h"
#include "tests/c/call.h"
#include "tests/c/dice.h"

// The first three arguments of an Entry.
#define ENTRY(name) #name, name##GetWorkspaceSize, name

// A test of `entry`, named <name>/<entry>.
#define TEST_EACH_ENTRY(name)                                                      \
  static void name(const Entry& entry);                                            \
  static const bool kRegistered##name = Entry::TestEach(#name, __FILE__, &(name)); \
  static void name(const Entry& entry)

// A parameter's C type.
enum class Kind { kTensor, kText, kBool, kInt32, kInt64, kIntArray, kDouble, kFloat, kFloatPointer, kFloatArray };
inline bool IsReal(Kind kind) { return kind >= Kind::kDouble; }

enum Role { kInput, kOptional, kOutput, kOptionalOutput };
inline bool IsOutput(Role role) { return role >= kOutput; }

struct Parameter {
  std::string name;
  Value sample;  // together, the samples are a small valid call
  Role role = kInput;
  Kind kind = Kind::kTensor;  // the Entry takes this from the signature
};

// An argument as the entry takes it. The alternatives are in the order of Kind.
using CArgument = std::variant<aclTensor*, const char*, bool, int32_t, int64_t, aclIntArray*, double, float,
                               const float*, aclFloatArray*>;

class Entry {
 public:
  using Execute = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);
  using Draw = void (*)(Dice&, Call&);

  struct Functions {
    // Writes the right answer into the outputs, with naive loops.
    void (*reference)(Call&);
    // Makes the sample a valid call with odd shapes, layouts, types and values.
    Draw draw;
    // Gives the sample enough work for the cpu back end to start threads. Null if it never does, or another entry shows
    // it.
    Draw enlarge;
  };

  // The parameters are those of phase 1, in order, without the last two.
  template <typename... Types>
  Entry(const char* entryName, aclnnStatus (*phase1)(Types...), Execute phase2, std::vector<Parameter> described,
        Functions its)
      : name(entryName), parameters(std::move(described)), functions(its), execute(phase2) {
    Bind<std::tuple<Types...>>(phase1, std::make_index_sequence<sizeof...(Types) - 2>());
    Register();
  }
  Entry(const Entry&) = delete;

  Call Sample() const;
  Call With(const std::string& parameter, const Value& value) const { return Sample().With(parameter, value); }
  Call Random(uint64_t seed) const;
  Call Large() const;
  const Parameter& Find(const std::string& parameter) const;

  static const std::vector<const Entry*>& All();
  static bool TestEach(const char* testName, const char* file, void (*test)(const Entry&));

  const char* name;
  std::vector<Parameter> parameters;
  Functions functions;
  std::function<aclnnStatus(const std::vector<CArgument>&, uint64_t*, aclOpExecutor**)> prepare;
  Execute execute;

 private:
  template <typename T>
  using Passed = std::conditional_t<std::is_same_v<T, const aclTensor*>, aclTensor*,
                                    std::conditional_t<std::is_same_v<T, const aclIntArray*>, aclIntArray*, T>>;

  template <typename Types, typename Function, size_t... kIndex>
  void Bind(Function phase1, std::index_sequence<kIndex...>) {
    CHECK_EQ(parameters.size(), sizeof...(kIndex));
    ((parameters[kIndex].kind = static_cast<Kind>(CArgument(Passed<std::tuple_element_t<kIndex, Types>>{}).index())),
     ...);
    prepare = [phase1](const std::vector<CArgument>& arguments, uint64_t* size, aclOpExecutor** executor) {
      return phase1(std::get<Passed<std::tuple_element_t<kIndex, Types>>>(arguments[kIndex])..., size, executor);
    };
  }

  void Register() const;
};
