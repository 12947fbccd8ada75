// Runs an Observer, which detour.h describes. A stub enters it by a jump, with the observer's
// address pushed on top of the return address. It changes nothing but the flags.

// The offsets of an Observer's members.
.set original, 0
.set before, 8
.set after, 16

// The frame, from rbp: the observer, two sets of registers, and an Observer::Call.
.set observer, 8
.set at_call, -72
.set at_return, -144
.set call_record, -208
.set call_result, call_record + 48
.set wants_after, -216
.set target, -224

// From rsp: a copy of the stack arguments, and the x87, SSE, AVX and AVX-512 registers.
.set stack_arguments, 64
.set vectors, stack_arguments
.set vector_parts, 0xe7
.set vector_bytes, 2688

.macro save base
  .set place, \base
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
  mov %\register, place(%rbp)
  .set place, place + 8
  .endr
.endm

.macro restore base
  .set place, \base
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
  mov place(%rbp), %\register
  .set place, place + 8
  .endr
.endm

.macro move_vectors with_xsave, without
  cmpb $0, seep_has_xsave(%rip)
  je 1f
  mov $vector_parts, %eax
  xor %edx, %edx
  \with_xsave vectors(%rsp)
  jmp 2f
1:
  \without vectors(%rsp)
2:
.endm

.macro notify member
  .irp word, 0, 1, 2, 3, 4, 5, 6, 7
  movq $0, vectors + 512 + 8 * \word(%rsp)  // xrstor wants a clean header
  .endr
  move_vectors xsave64, fxsave64
  emms  // a long double may be on the x87 stack
  mov observer(%rbp), %rdi
  lea call_record(%rbp), %rsi
  call *\member(%rdi)
  mov %al, wants_after(%rbp)
  move_vectors xrstor64, fxrstor64
.endm

  .text
  .globl seep_observe
  .hidden seep_observe
  .type seep_observe, @function
seep_observe:
  .cfi_startproc
  .cfi_def_cfa_offset 16
  endbr64
  push %rbp
  .cfi_def_cfa_offset 24
  .cfi_offset %rbp, -24
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  sub $(-target + vector_bytes + stack_arguments), %rsp
  and $-64, %rsp
  save at_call
  .irp word, 0, 1, 2, 3, 4, 5
  mov at_call + 8 * \word(%rbp), %rax
  mov %rax, call_record + 8 * \word(%rbp)
  .endr
  notify before
  mov observer(%rbp), %rax
  mov original(%rax), %rax
  cmpb $0, wants_after(%rbp)
  jne 3f

  // No signal handler overwrites what lies just below the stack pointer.
  mov %rax, observer(%rbp)
  restore at_call
  .cfi_remember_state
  leave
  .cfi_def_cfa %rsp, 16
  .cfi_restore %rbp
  add $8, %rsp
  .cfi_def_cfa_offset 8
  jmp *-8(%rsp)

3:
  .cfi_restore_state
  mov %rax, target(%rbp)
  .irp word, 0, 1, 2, 3, 4, 5, 6, 7
  mov 24 + 8 * \word(%rbp), %rax
  mov %rax, 8 * \word(%rsp)
  .endr
  restore at_call
  call *target(%rbp)
  save at_return
  mov %rax, call_result(%rbp)
  notify after
  restore at_return
  leave
  .cfi_def_cfa %rsp, 16
  .cfi_restore %rbp
  add $8, %rsp
  .cfi_def_cfa_offset 8
  ret
  .cfi_endproc
  .size seep_observe, . - seep_observe

  .bss
  .globl seep_has_xsave
  .hidden seep_has_xsave
seep_has_xsave:
  .zero 1

  .section .note.GNU-stack, "", @progbits
