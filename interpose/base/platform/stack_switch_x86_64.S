// void seep_call_on_stack(void* argument, void (*function)(void*), void* top)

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

  .section .note.GNU-stack, "", @progbits
