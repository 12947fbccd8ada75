// Sums up Capstone's description of an instruction.
#include <capstone/capstone.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <span>
#include <utility>

#include "interpose/decoder_api/decoder_api.h"

namespace seep {
namespace {

using Kind = Instruction::Kind;

constinit csh handle = 0;
constinit cs_insn* scratch = nullptr;

void Open() {
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK) return;
  cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
  scratch = cs_malloc(handle);
}

void Close() {
  if (scratch != nullptr) cs_free(std::exchange(scratch, nullptr), 1);
  if (handle != 0) cs_close(&handle);
}

constexpr uint32_t kRax = 1 << 0;
constexpr uint32_t kRdx = 1 << 2;

// Returns 0 for any but a general register of 64, 32 or the lowest 8 bits.
uint32_t BitOf(x86_reg name) {
  constexpr std::array<std::array<x86_reg, 3>, 16> kNames = {{
      {X86_REG_RAX, X86_REG_EAX, X86_REG_AL},
      {X86_REG_RCX, X86_REG_ECX, X86_REG_CL},
      {X86_REG_RDX, X86_REG_EDX, X86_REG_DL},
      {X86_REG_RBX, X86_REG_EBX, X86_REG_BL},
      {X86_REG_RSP, X86_REG_ESP, X86_REG_SPL},
      {X86_REG_RBP, X86_REG_EBP, X86_REG_BPL},
      {X86_REG_RSI, X86_REG_ESI, X86_REG_SIL},
      {X86_REG_RDI, X86_REG_EDI, X86_REG_DIL},
      {X86_REG_R8, X86_REG_R8D, X86_REG_R8B},
      {X86_REG_R9, X86_REG_R9D, X86_REG_R9B},
      {X86_REG_R10, X86_REG_R10D, X86_REG_R10B},
      {X86_REG_R11, X86_REG_R11D, X86_REG_R11B},
      {X86_REG_R12, X86_REG_R12D, X86_REG_R12B},
      {X86_REG_R13, X86_REG_R13D, X86_REG_R13B},
      {X86_REG_R14, X86_REG_R14D, X86_REG_R14B},
      {X86_REG_R15, X86_REG_R15D, X86_REG_R15B},
  }};
  for (size_t number = 0; number < kNames.size(); ++number) {
    if (std::ranges::count(kNames[number], name) != 0) return 1U << number;
  }
  return 0;
}

uint32_t BitOf(const cs_x86_op& operand) {
  return operand.type == X86_OP_REG ? BitOf(operand.reg) : 0;
}

// It errs on the side of too many. A register that has no bit, such as cx, stands for all.
uint32_t RegistersRead(const cs_insn& insn) {
  const cs_x86& x86 = insn.detail->x86;
  const bool only_sets_first = insn.id == X86_INS_MOV || insn.id == X86_INS_MOVABS ||
                               insn.id == X86_INS_MOVSXD || insn.id == X86_INS_MOVZX ||
                               insn.id == X86_INS_LEA || insn.id == X86_INS_SETO;
  const bool clears = insn.id == X86_INS_XOR && BitOf(x86.operands[0]) != 0 &&
                      x86.operands[1].type == X86_OP_REG &&
                      x86.operands[0].reg == x86.operands[1].reg;
  uint32_t read = 0;
  for (int at = 0; at < x86.op_count && !clears; ++at) {
    const cs_x86_op& operand = x86.operands[at];
    if (operand.type == X86_OP_MEM) read |= BitOf(operand.mem.base) | BitOf(operand.mem.index);
    if (operand.type == X86_OP_REG && (at > 0 || !only_sets_first))
      read |= BitOf(operand) != 0 ? BitOf(operand) : UINT32_MAX;
  }
  return read;
}

bool IsIn(const cs_insn& insn, int group) { return cs_insn_group(handle, &insn, group); }

void DescribeTransfer(const cs_insn& insn, Instruction& decoded) {
  const cs_x86& x86 = insn.detail->x86;
  const bool is_direct = x86.op_count == 1 && x86.operands[0].type == X86_OP_IMM;
  const bool is_on_flags =
      (x86.opcode[0] & 0xf0) == 0x70 || (x86.opcode[0] == 0x0f && (x86.opcode[1] & 0xf0) == 0x80);
  if (is_direct) decoded.operand = x86.operands[0].imm;
  if (insn.id == X86_INS_JMP) {
    decoded.kind = is_direct ? Kind::kJump : Kind::kLeave;
  } else if (insn.id == X86_INS_RET) {
    decoded.kind = Kind::kLeave;
  } else if (is_direct && insn.id == X86_INS_CALL) {
    decoded.kind = Kind::kCall;
  } else {
    decoded.kind = is_direct && is_on_flags ? Kind::kBranch : Kind::kImmovable;
  }
}

// Capstone's own lists of written registers have gaps, so only these few count as understood.
void DescribeEffect(const cs_insn& insn, Instruction& decoded) {
  const cs_x86& x86 = insn.detail->x86;
  const uint32_t first = x86.op_count > 0 ? BitOf(x86.operands[0]) : 0;
  const auto is = [&decoded](Kind kind, uint32_t written = 0) {
    decoded.kind = kind;
    decoded.written = written;
  };
  switch (insn.id) {
    case X86_INS_NOP:
    case X86_INS_INT3:
      return is(Kind::kPadding);
    case X86_INS_UD2:
    case X86_INS_HLT:
      return is(Kind::kLeave);
    case X86_INS_ENDBR64:
    case X86_INS_CMP:
    case X86_INS_TEST:
      return is(Kind::kPlain);
    case X86_INS_PUSH:
      return is(first != 0 ? Kind::kPush : Kind::kOther, first);
    case X86_INS_MUL:
      return is(Kind::kPlain, kRax | kRdx);
    case X86_INS_SUB:
      if (first != 0 && x86.operands[0].reg == X86_REG_RSP && x86.operands[1].type == X86_OP_IMM &&
          x86.operands[1].imm > 0) {
        decoded.operand = x86.operands[1].imm;
        return is(Kind::kGrowStack);
      }
      [[fallthrough]];
    case X86_INS_ADD:
    case X86_INS_AND:
    case X86_INS_LEA:
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVSXD:
    case X86_INS_MOVZX:
    case X86_INS_NEG:
    case X86_INS_OR:
    case X86_INS_SETO:
    case X86_INS_SHL:
    case X86_INS_SHR:
    case X86_INS_XOR:
      return is(first != 0 ? Kind::kPlain : Kind::kOther, first);
    default:
      return is(Kind::kOther);
  }
}

// Capstone's offset is wrong after some prefixes, so it is checked against the value.
void FindDisplacement(const cs_insn& insn, Instruction& decoded) {
  const cs_x86& x86 = insn.detail->x86;
  for (const cs_x86_op& operand : std::span(x86.operands, x86.op_count)) {
    if (operand.type != X86_OP_MEM ||
        (operand.mem.base != X86_REG_RIP && operand.mem.base != X86_REG_EIP)) {
      continue;
    }
    const uint8_t at = x86.encoding.disp_offset;
    const auto expected = static_cast<int32_t>(operand.mem.disp);
    if (operand.mem.base == X86_REG_RIP && at != 0 && at + sizeof expected <= insn.size &&
        std::memcmp(insn.bytes + at, &expected, sizeof expected) == 0) {
      decoded.displacement_at = at;
    } else {
      decoded.kind = Kind::kImmovable;
    }
  }
}

}  // namespace

// Debian's Capstone calls these two of glibc's, which musl lacks.
extern "C" char* CheckedCopy(char* to, const char* from, size_t room) asm("__strcpy_chk");
char* CheckedCopy(char* to, const char* from, size_t room) {
  std::snprintf(to, std::min<size_t>(room, INT_MAX), "%s", from);
  return to;
}

extern "C" int CheckedPrint(char* to, int, size_t room, const char* format,
                            ...) asm("__sprintf_chk");
int CheckedPrint(char* to, int, size_t room, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(to, std::min<size_t>(room, INT_MAX), format, arguments);
  va_end(arguments);
  return length;
}

extern "C" [[gnu::visibility("default")]] bool seep_decode(uintptr_t address, uintptr_t limit,
                                                           Instruction& decoded) {
  const auto* code = reinterpret_cast<const uint8_t*>(address);
  size_t size = limit - address;
  uint64_t next = address;
  if (limit == 0) Close();
  if (limit != 0 && handle == 0) Open();
  if (scratch == nullptr || address >= limit ||
      !cs_disasm_iter(handle, &code, &size, &next, scratch))
    return false;

  decoded = {.address = address, .size = static_cast<uint8_t>(scratch->size)};
  const bool is_interrupt = IsIn(*scratch, CS_GRP_INT) && scratch->id != X86_INS_INT3;
  if (IsIn(*scratch, CS_GRP_JUMP) || IsIn(*scratch, CS_GRP_CALL) || IsIn(*scratch, CS_GRP_RET) ||
      IsIn(*scratch, CS_GRP_BRANCH_RELATIVE) || is_interrupt) {
    DescribeTransfer(*scratch, decoded);
  } else {
    DescribeEffect(*scratch, decoded);
    decoded.read = RegistersRead(*scratch);
  }
  FindDisplacement(*scratch, decoded);
  return true;
}

}  // namespace seep
