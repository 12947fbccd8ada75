// stack_switch.h declares these.

.macro function name
  .globl \name
  .hidden \name
  .type \name, @function
  .balign 4
\name:
  .cfi_startproc
.endm

  .text
  function seep_call_on_stack
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], #16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size seep_call_on_stack, . - seep_call_on_stack

.macro move_kept_registers pair
  \pair x19, x20, [sp, #0]
  \pair x21, x22, [sp, #16]
  \pair x23, x24, [sp, #32]
  \pair x25, x26, [sp, #48]
  \pair x27, x28, [sp, #64]
  \pair x29, x30, [sp, #80]
  \pair d8, d9, [sp, #96]
  \pair d10, d11, [sp, #112]
  \pair d12, d13, [sp, #128]
  \pair d14, d15, [sp, #144]
.endm

.macro leave_stack name
  function \name
  .cfi_undefined x30
  sub sp, sp, #160
  move_kept_registers stp
  mov x9, sp
  str x9, [x0]
  mov sp, x1
.endm

  leave_stack seep_start_stack
  mov x29, #0
  blr x2
  brk #0
  .cfi_endproc
  .size seep_start_stack, . - seep_start_stack

  leave_stack seep_switch_stack
  move_kept_registers ldp
  add sp, sp, #160
  ret
  .cfi_endproc
  .size seep_switch_stack, . - seep_switch_stack

  .section .note.GNU-stack, "", @progbits
