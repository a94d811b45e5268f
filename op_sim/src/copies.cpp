// DataCopy and DataCopyPad.
#include "op_sim/src/arithmetic.h"

namespace op_sim {
namespace {

constexpr int64_t kMostRows = 4095;
constexpr int64_t kLongestPaddedRow = 2097151;

Op OpOf(const Rows& rows) { return rows.wholeBlocks ? Op::kCopy : Op::kCopyPadded; }

void CheckGapOnChip(const Core& core, uint64_t bytes) {
  if (core.Is(Family::k950)) CheckRange("the gap on chip", static_cast<int64_t>(bytes / kBlockBytes), 0, UINT16_MAX);
}

// False if there is nothing to copy.
bool CheckRows(const Core& core, const Rows& rows) {
  CheckRange("blockCount", rows.count, 0, kMostRows);
  if (rows.wholeBlocks && rows.bytes % kBlockBytes != 0) {
    Fail("rounded-down copy", "of ", rows.bytes, " bytes the chip copies only ",
         rows.bytes / kBlockBytes * kBlockBytes);
  }
  if (!rows.wholeBlocks) CheckRange("blockLen", static_cast<int64_t>(rows.bytes), 0, kLongestPaddedRow);
  if (rows.bytes % BytesOf(rows.type) != 0) Fail("bad parameter", "blockLen ", rows.bytes, " is not whole elements");
  if (rows.count != 0 && rows.bytes != 0) return true;
  if (!core.Chip().skipsEmptyCopies)
    Fail("zero count", "on ", core.Chip().name, " an empty copy is not promised to do nothing");
  return false;
}

GlobalRows ResolveGlobal(Core& core, const Global& at, const Rows& rows, uint64_t gap) {
  return core.launch->accesses.Resolve(at, rows.count, rows.bytes, gap, rows.wholeBlocks ? BytesOf(rows.type) : 1);
}

void RecordTransfer(Core& core, Pipe pipe, const Global& at, const GlobalRows& rows) {
  const bool writes = pipe == Pipe::kMte3;
  core.RecordGlobal(pipe, rows, writes);
  core.block.cache.Transfer(core.block.call, rows, writes);
  core.block.recording.Copy(core.block.call, {rows, writes, at.bypassesL2});
}

void Complement(uint8_t* to, const uint8_t* from, uint64_t bytes) {
  for (uint64_t i = 0; i < bytes; ++i) to[i] = ~from[i];
}

// Fills [begin, end) of a row with the element at its start, or with `element` if there is one.
void FillPadding(uint8_t* row, uint64_t begin, uint64_t end, uint32_t elementBytes, const uint64_t* element) {
  const uint8_t* bytes = element != nullptr ? reinterpret_cast<const uint8_t*>(element) : row;
  for (uint64_t at = begin; at < end; ++at) row[at] = bytes[at & (elementBytes - 1)];
}

// What an atomic copy leaves in `rows`.
Values Sums(Core& core, Type type, const GlobalRows& rows, const Values& terms) {
  const uint32_t bytes = BytesOf(type);
  if ((rows.offset | rows.bytes | rows.pitch) % bytes != 0)
    Fail("misaligned", "an atomic copy splits an element of ", type);
  const uint64_t count = rows.count * rows.bytes / bytes;
  uint8_t* sums = core.memory.Scratch(count * bytes);
  uint8_t* shadow = core.memory.Scratch(count * bytes);
  for (uint64_t row = 0; row < rows.count; ++row) {
    std::memcpy(sums + row * rows.bytes, rows.allocation->Data() + rows.Offset(row), rows.bytes);
    Complement(shadow + row * rows.bytes, rows.allocation->Defined() + rows.Offset(row), rows.bytes);
  }
  CheckFinite(core, "dst", type, {sums, shadow}, count);
  CheckFinite(core, "src", type, terms, count);
  Compute(Op::kAdd, type, sums, sums, terms.data, count);
  Saturate(core, type, sums, count);
  return {sums, LaneShadow(core, bytes, bytes, count, shadow, terms.shadow)};
}

}  // namespace

void CopyRows(const Call& call, const Local& dst, const Global& src, const Rows& rows, const Padding& padding) {
  Core& core = Core::Begin(call, OpOf(rows), rows.type);
  CheckGapOnChip(core, rows.dstGap);
  if (!CheckRows(core, rows)) return;
  CheckRange("leftPadding", padding.left, 0, kBlockBytes / BytesOf(rows.type));
  CheckRange("rightPadding", padding.right, 0, kBlockBytes / BytesOf(rows.type));
  const uint64_t left = uint64_t{padding.left} * BytesOf(rows.type);
  const uint64_t rowBytes = RoundUp(left + rows.bytes + uint64_t{padding.right} * BytesOf(rows.type), kBlockBytes);
  const Footprint to = core.Place("dst", dst, Footprint::Rows(rows.count, rowBytes, rowBytes + rows.dstGap));
  const GlobalRows from = ResolveGlobal(core, src, rows, rows.srcGap);
  core.Issue(Pipe::kMte2, to, {});
  RecordTransfer(core, Pipe::kMte2, src, from);

  // Without padding, the chip fills the last block with the row's first element.
  const bool padded = padding.left != 0 || padding.right != 0;
  std::optional<uint64_t>& padValue = core.block.registers.padValue;
  if (padding.hasValue) padValue = padding.value;
  const uint64_t fillerShadow = padValue ? 0 : ~uint64_t{0};
  const uint64_t filler = padValue.value_or(kGarbage * 0x0101010101010101ULL);
  uint8_t* data = core.memory.Scratch(to.bytes);
  uint8_t* shadow = core.memory.Scratch(to.bytes);
  for (uint64_t row = 0; row < rows.count; ++row) {
    uint8_t* rowData = data + row * rowBytes;
    uint8_t* rowShadow = shadow + row * rowBytes;
    std::memcpy(rowData + left, from.allocation->Data() + from.Offset(row), rows.bytes);
    Complement(rowShadow + left, from.allocation->Defined() + from.Offset(row), rows.bytes);
    for (const auto& [begin, end] : {std::pair{uint64_t{0}, left}, std::pair{left + rows.bytes, rowBytes}}) {
      FillPadding(rowData, begin, end, BytesOf(rows.type), padded ? &filler : nullptr);
      FillPadding(rowShadow, begin, end, BytesOf(rows.type), padded ? &fillerShadow : nullptr);
    }
  }
  core.memory.Write(to, {data, AnyUndefined(shadow, to.bytes) ? shadow : nullptr});
}

void CopyRows(const Call& call, const Global& dst, const Local& src, const Rows& rows) {
  Core& core = Core::Begin(call, OpOf(rows), rows.type);
  CheckGapOnChip(core, rows.srcGap);
  if (!CheckRows(core, rows)) return;
  const uint64_t pitch = RoundUp(rows.bytes, kBlockBytes) + rows.srcGap;
  const Footprint from = core.Place("src", src, Footprint::Rows(rows.count, rows.bytes, pitch));
  const GlobalRows to = ResolveGlobal(core, dst, rows, rows.dstGap);
  core.Issue(Pipe::kMte3, {}, {from});
  RecordTransfer(core, Pipe::kMte3, dst, to);

  Values values = core.memory.Read(from);
  if (const auto type = core.block.registers.atomicAdd) values = Sums(core, *type, to, values);
  for (uint64_t row = 0; row < rows.count; ++row) {
    const uint64_t offset = to.Offset(row);
    std::memcpy(to.allocation->Data() + offset, values.data + row * rows.bytes, rows.bytes);
    if (AnyUndefined(values, row * rows.bytes, rows.bytes)) {
      Complement(to.allocation->Defined() + offset, values.shadow + row * rows.bytes, rows.bytes);
      to.allocation->NoteGarbage(offset, offset + rows.bytes, core.Where());
    } else {
      std::memset(to.allocation->Defined() + offset, 0xFF, rows.bytes);
    }
  }
}

void CopyRows(const Call& call, const Local& dst, const Local& src, const Rows& rows) {
  Core& core = Core::Begin(call, Op::kCopyOnChip, rows.type);
  if (!CheckRows(core, rows)) return;
  const auto shape = [&](uint64_t gap) {
    return rows.count == 1 ? Footprint::Run(rows.bytes) : Footprint::Rows(rows.count, rows.bytes, rows.bytes + gap);
  };
  const Footprint to = core.Place("dst", dst, shape(rows.dstGap));
  const Footprint from = core.Place("src", src, shape(rows.srcGap));
  CheckOverlap(to, from);
  cost::Vector cost = cost::kArithmetic;
  cost.perRepeat *= static_cast<double>(DivideUp(to.rowBytes, kRepeatBytes));
  core.IssueVector(cost, to, {from});
  core.memory.Write(to, core.memory.Read(from));
}

}  // namespace op_sim
