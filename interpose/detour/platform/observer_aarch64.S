// Runs an Observer, which detour.h describes. A stub enters it by a jump, with the observer's
// address in x17. It changes nothing but x16, x17, the flags and what SVE adds to the vectors.

// The offsets of an Observer's members.
.set original, 0
.set before, 8
.set after, 16

// The frame, from sp: a copy of the stack arguments, an Observer::Call, and the saved registers.
.set call_record, 64
.set call_result, call_record + 48
.set generals, 128
.set observer, generals + 136
.set vectors, generals + 144
.set frame_bytes, vectors + 512

.macro move_registers pair, single
  \pair x0, x1, [sp, #generals]
  \pair x2, x3, [sp, #generals + 16]
  \pair x4, x5, [sp, #generals + 32]
  \pair x6, x7, [sp, #generals + 48]
  \pair x8, x9, [sp, #generals + 64]
  \pair x10, x11, [sp, #generals + 80]
  \pair x12, x13, [sp, #generals + 96]
  \pair x14, x15, [sp, #generals + 112]
  \single x18, [sp, #generals + 128]
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  \single q\n, [sp, #vectors + 16 * \n]
  .endr
  .irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
  \single q\n, [sp, #vectors + 16 * \n]
  .endr
.endm

// Leaves the answer in w17.
.macro notify member
  move_registers stp, str
  ldr x0, [sp, #observer]
  add x1, sp, #call_record
  ldr x16, [x0, #\member]
  blr x16
  and w17, w0, #1
  move_registers ldp, ldr
.endm

.macro leave_frame
  mov sp, x29
  ldp x29, x30, [sp], #16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
.endm

  .text
  .globl seep_observe
  .hidden seep_observe
  .type seep_observe, @function
  .balign 4
seep_observe:
  .cfi_startproc
  hint #34  // bti c
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  sub sp, sp, #frame_bytes
  str x17, [sp, #observer]
  stp x0, x1, [sp, #call_record]
  stp x2, x3, [sp, #call_record + 16]
  stp x4, x5, [sp, #call_record + 32]
  notify before
  ldr x16, [sp, #observer]
  ldr x16, [x16, #original]
  cbnz w17, 1f
  .cfi_remember_state
  leave_frame
  br x16

1:
  .cfi_restore_state
  .irp word, 0, 1, 2, 3, 4, 5, 6, 7
  ldr x17, [x29, #16 + 8 * \word]
  str x17, [sp, #8 * \word]
  .endr
  blr x16
  str x0, [sp, #call_result]
  notify after
  leave_frame
  ret
  .cfi_endproc
  .size seep_observe, . - seep_observe

  .section .note.GNU-stack, "", @progbits
