// Allocations of global memory, and which of their bits hold written data.
#pragma once

#include <atomic>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>

namespace op_sim {

class Allocation {
 public:
  Allocation(size_t bytes, size_t slack);

  // The live allocation that holds `address`, or ends there. May be null.
  static std::shared_ptr<Allocation> Find(uintptr_t address);

  uint8_t* Data() const { return data_.get(); }
  uintptr_t Address() const { return reinterpret_cast<uintptr_t>(data_.get()); }
  size_t Size() const { return size_; }
  // With the slack that kernels may use.
  size_t Reach() const { return reach_; }
  // Unlike the address, never used again.
  uint64_t Id() const { return id_; }
  // The complement of an on-chip shadow, so that untouched pages of zeros stand for never-written memory.
  uint8_t* Defined() const { return defined_.get(); }

  // Garbage may rest in a workspace for a later kernel's idle lanes. It is a fault only if it is copied out.
  void NoteGarbage(size_t begin, size_t end, const std::string& store);
  void CheckNoGarbage(size_t begin, size_t end);

 private:
  struct Garbage {
    size_t end = 0;
    std::string store;
  };

  struct Release {
    void operator()(uint8_t* memory) const { std::free(memory); }
  };

  static inline std::atomic<uint64_t> nextId = 0;

  uint64_t id_ = nextId++;
  size_t size_;
  size_t reach_;
  std::unique_ptr<uint8_t, Release> data_;
  std::unique_ptr<uint8_t, Release> defined_;
  std::map<size_t, Garbage> garbage_;
};

}  // namespace op_sim
