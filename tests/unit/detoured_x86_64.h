// The functions that detour_test.cc diverts.
#pragma once

#include <array>

// They have a page to themselves. A gap after each leaves no room for an island unless it is
// padding.
asm(R"(
  .macro function name
    .skip 160, 0xf4
    .p2align 4, 0xf4
    \name: .cfi_startproc
  .endm
  .macro end_function
    .cfi_endproc
  .endm

  .pushsection .rodata
  three: .quad 3
  .popsection

  .pushsection .text
  .p2align 12
  detoured_start:
  function LongFirst
    mov three(%rip), %rax
    imul %rdi, %rax
    ret
  end_function

  function AfterPushes
    push %rbp
    mov %rsp, %rbp
    push %rbx
    mov %rdi, %rbx
    push %r12
    mov %rdi, %r12
    sub $8, %rsp
    cmpq $3, three(%rip)
    jne 1f
    lea (%rbx, %r12, 2), %rax
  1:add $8, %rsp
    pop %r12
    pop %rbx
    pop %rbp
    ret
  end_function

  function AtBranch
    test %rdi, %rdi
    {disp32} jne 1f
    xor %eax, %eax
    ret
  1:lea (%rdi, %rdi, 2), %rax
    ret
  end_function

  function AtCall
    push %rbx
    call WithoutRoom
    pop %rbx
    ret
  end_function

  function BeforeIsland
    ret
  end_function
  .p2align 4
  ByIsland: .cfi_startproc
    lea (%rdi, %rdi, 2), %rax
    ret
  end_function

  function WithoutRoom
    lea (%rdi, %rdi, 2), %rax
    ret
  end_function

  function ChangesArgument
    add %rdi, %rdi
    mov three(%rip), %rax
    imul %rdi, %rax
    shr %rax
    ret
  end_function

  function LoopsInPrologue
    xor %eax, %eax
  1:add three(%rip), %rax
    dec %rdi
    jg 1b
    ret
  end_function

  function ChangesSecondArgument
    add %rsi, %rsi
    mov three(%rip), %rax
    imul %rdi, %rax
    ret
  end_function

  function AddsStackArgument
    mov three(%rip), %rax
    imul %rdi, %rax
    add 8(%rsp), %rax
    ret
  end_function

  # Keeps a value in each register that AddsStackArgument leaves alone, and adds them to its result.
  function ReliesOnRegisters
    .irp register, rsi, rdx, rcx, r8, r9, r10, r11
    mov $1000, %\register
    .endr
    movq %rsi, %xmm0
    movq %rsi, %xmm15
    push $100
    call AddsStackArgument
    add $8, %rsp
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r10, r11
    add %\register, %rax
    .endr
    paddq %xmm15, %xmm0
    movq %xmm0, %rdx
    add %rdx, %rax
    ret
  end_function
  .p2align 12, 0xf4
  detoured_end:
  .popsection
)");

inline void SpoilRegisters() {
  asm volatile(
      "pcmpeqd %%xmm0, %%xmm0; pcmpeqd %%xmm15, %%xmm15; xor %%r10d, %%r10d; xor %%r11d, %%r11d"
      :
      :
      : "xmm0", "xmm15", "r10", "r11");
}

extern "C" {
long LongFirst(long);
long AfterPushes(long);
long AtBranch(long);
long AtCall(long);
long ByIsland(long);
long WithoutRoom(long);
long ChangesArgument(long);
long LoopsInPrologue(long);
long ChangesSecondArgument(long);
}

inline constexpr std::array kUnderstood = {LongFirst, AfterPushes, AtBranch, AtCall, ByIsland};
inline constexpr std::array kRefused = {WithoutRoom, ChangesArgument, ChangesSecondArgument,
                                        LoopsInPrologue};
