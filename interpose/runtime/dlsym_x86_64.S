// dlsym must be entered by a jump: it finds the meaning of RTLD_NEXT and RTLD_DEFAULT from its return
// address. seep_route_dlsym picks the function to jump to.
        .text
        .globl dlsym
        .globl seep_dlsym
        .hidden seep_dlsym
        .type dlsym, @function
dlsym:
seep_dlsym:
        .cfi_startproc
        endbr64
        push %rdi
        .cfi_adjust_cfa_offset 8
        push %rsi
        .cfi_adjust_cfa_offset 8
        push %rsi
        .cfi_adjust_cfa_offset 8
        call seep_route_dlsym
        pop %rsi
        .cfi_adjust_cfa_offset -8
        pop %rsi
        .cfi_adjust_cfa_offset -8
        pop %rdi
        .cfi_adjust_cfa_offset -8
        jmp *%rax
        .cfi_endproc
        .size dlsym, . - dlsym

        .section .note.GNU-stack, "", @progbits
