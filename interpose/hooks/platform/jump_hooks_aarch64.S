// The same hooks as in jump_hooks_x86_64.S, which says why they are entered by a jump.
.macro hook symbol, name
        .globl \symbol
        .globl seep_\name
        .hidden seep_\name
        .type \symbol, @function
        .balign 4
\symbol:
seep_\name:
        .cfi_startproc
        hint #34  // bti c
        stp x29, x30, [sp, #-80]!
        .cfi_def_cfa_offset 80
        .cfi_offset x29, -80
        .cfi_offset x30, -72
        mov x29, sp
        stp x0, x1, [sp, #16]
        stp x2, x3, [sp, #32]
        stp x4, x5, [sp, #48]
        stp x6, x7, [sp, #64]
        bl seep_route_\name
        mov x16, x0  // a function's landing pad accepts a jump through this register
        ldp x0, x1, [sp, #16]
        ldp x2, x3, [sp, #32]
        ldp x4, x5, [sp, #48]
        ldp x6, x7, [sp, #64]
        ldp x29, x30, [sp], #80
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        br x16
        .cfi_endproc
        .size \symbol, . - \symbol
.endm

        .text
        hook __libc_start_main, start_main
        hook clone, clone
        hook dlopen, dlopen
        hook dlsym, dlsym
        hook prctl, prctl
        hook syscall, syscall

        .section .note.GNU-stack, "", @progbits
