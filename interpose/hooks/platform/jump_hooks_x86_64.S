// Hooks on functions that must be entered by a jump. dlopen and dlsym find the caller's RUNPATH,
// $ORIGIN and RTLD_NEXT from their return address, and syscall may return on another stack.
// seep_route_NAME sees the arguments, and picks the function to jump to.
.macro hook name
        .globl \name
        .globl seep_\name
        .hidden seep_\name
        .type \name, @function
\name:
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
        .size \name, . - \name
.endm

        .text
        hook clone
        hook dlopen
        hook dlsym
        hook prctl
        hook syscall

        .section .note.GNU-stack, "", @progbits
