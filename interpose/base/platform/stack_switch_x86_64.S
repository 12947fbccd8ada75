// stack_switch.h declares these.

  .text
  .globl seep_call_on_stack
  .hidden seep_call_on_stack
  .type seep_call_on_stack, @function
seep_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size seep_call_on_stack, . - seep_call_on_stack

.macro leave_stack name
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  .cfi_startproc
  .cfi_undefined %rip
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
.endm

  leave_stack seep_start_stack
  call *%rdx
  ud2
  .cfi_endproc
  .size seep_start_stack, . - seep_start_stack

  leave_stack seep_switch_stack
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  ret
  .cfi_endproc
  .size seep_switch_stack, . - seep_switch_stack

  .section .note.GNU-stack, "", @progbits
