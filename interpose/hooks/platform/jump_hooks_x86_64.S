// Hooks on functions that must be entered by a jump. dlopen and dlsym find the caller's RUNPATH,
// $ORIGIN and RTLD_NEXT from their return address, and syscall may return on another stack.
// seep_route_NAME sees the arguments, and picks the function to jump to.
.macro hook symbol, name
        .globl \symbol
        .globl seep_\name
        .hidden seep_\name
        .type \symbol, @function
\symbol:
seep_\name:
        .cfi_startproc
        endbr64
        .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
        push %\register
        .cfi_adjust_cfa_offset 8
        .endr
        call seep_route_\name
        mov %rax, %r11
        .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
        pop %\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp *%r11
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
