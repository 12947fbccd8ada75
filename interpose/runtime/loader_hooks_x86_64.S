// dlopen and dlsym must be entered by a jump: they find the caller's RUNPATH, $ORIGIN and RTLD_NEXT
// from their return address. seep_route_NAME sees the arguments, and picks the function to jump to.
.macro hook name
        .globl \name
        .globl seep_\name
        .hidden seep_\name
        .type \name, @function
\name:
seep_\name:
        .cfi_startproc
        endbr64
        push %rdi
        .cfi_adjust_cfa_offset 8
        push %rsi
        .cfi_adjust_cfa_offset 8
        push %rsi  // aligns the stack
        .cfi_adjust_cfa_offset 8
        call seep_route_\name
        pop %rsi
        .cfi_adjust_cfa_offset -8
        pop %rsi
        .cfi_adjust_cfa_offset -8
        pop %rdi
        .cfi_adjust_cfa_offset -8
        jmp *%rax
        .cfi_endproc
        .size \name, . - \name
.endm

        .text
        hook dlopen
        hook dlsym

        .section .note.GNU-stack, "", @progbits
