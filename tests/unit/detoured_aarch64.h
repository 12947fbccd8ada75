// The functions that detour_test.cc diverts.
#pragma once

#include <array>

// They have a page of any size to themselves.
asm(R"(
  .macro function name
    .p2align 4
    .globl \name
    \name: .cfi_startproc
  .endm
  .macro end_function
    .cfi_endproc
  .endm
  .macro return_tripled
    add x0, x0, x0, lsl 1
    ret
  .endm

  .pushsection .text.detoured, "ax"
  .p2align 16
  .globl detoured_start, detoured_end
  detoured_start:
  three: .quad 3
  function FromLiteral
    ldr x1, three
    mul x0, x0, x1
    ret
  end_function

  function FromPage
    hint #34
    adrp x1, three
    ldr x1, [x1, :lo12:three]
    mul x0, x0, x1
    ret
  end_function

  function AfterPushes
    hint #25
    stp x29, x30, [sp, #-16]!
    bl LoopsInPrologue
    ldp x29, x30, [sp], #16
    hint #29
    ret
  end_function

  function AtBranch
    cbnz x0, 1f
    ret
  1:return_tripled
  end_function

  function AtBitTest
    tbz x0, #1, 1f
    return_tripled
  1:return_tripled
  end_function

  function AtJump
    b LoopsInPrologue
  end_function

  function LoopsInPrologue
  1:cmp x0, x0
    b.ne 1b
    return_tripled
  end_function

  function FromVectorLiteral
    ldr d0, three
    return_tripled
  end_function

  function AddsStackArgument
    ldr x16, [sp]
    add x17, x0, x0, lsl 1
    add x0, x16, x17
    ret
  end_function

  // Keeps a value in registers that AddsStackArgument leaves alone, and adds them to its result.
  function ReliesOnRegisters
    stp x29, x30, [sp, #-32]!
    mov x9, x0
    .irp register, x1, x7, x8, x10, x11, x15, x18
    mov \register, #1000
    .endr
    fmov d0, x1
    fmov d31, x1
    mov x2, #100
    str x2, [sp, #-16]!
    bl AddsStackArgument
    add sp, sp, #16
    .irp register, x9, x1, x7, x8, x10, x11, x15, x18
    add x0, x0, \register
    .endr
    add d0, d0, d31
    fmov x1, d0
    add x0, x0, x1
    ldp x29, x30, [sp], #32
    ret
  end_function
  .p2align 16
  detoured_end:
  .popsection
)");

inline void SpoilRegisters() {
  asm volatile("movi v0.2d, #0; movi v31.2d, #0; mov x9, #0; mov x18, #0"
               :
               :
               : "v0", "v31", "x9", "x18");
}

extern "C" {
long FromLiteral(long);
long FromPage(long);
long AfterPushes(long);
long AtBranch(long);
long AtBitTest(long);
long AtJump(long);
long LoopsInPrologue(long);
long FromVectorLiteral(long);
}

inline constexpr std::array kUnderstood = {FromLiteral, FromPage,  AfterPushes,
                                           AtBranch,    AtBitTest, AtJump};
inline constexpr std::array kRefused = {LoopsInPrologue, FromVectorLiteral};
