// The stub is copied into the target, where one thread runs it. It restores that thread by itself:
// registers, flags, vector state, errno, dlerror and the signal mask. So the tool may be killed at
// any moment. If that happens before it has filled in the page, nothing is loaded.
#include <asm/unistd.h>

#include "report/process/inject/platform/stub.h"

// The stub maps one block for the page, the vector state and a stack, since the thread's own stack
// may be tiny.
#define PAGE 4096
#define BLOCK 0x50000

.macro call_kernel number
        mov $\number, %eax
        syscall
.endm

.macro label name
        .globl \name
\name:
.endm

// A halt stops the thread for the tool. If the tool has gone, it raises a signal that nearly all
// programs ignore.
.macro halt name
        call .Lhalt
label \name
.endm

        .section .rodata
label seep_stub
        pushfq
        .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13
        push %\register
        .endr
        cld
        mov .Lblocked(%rip), %rax
        push %rax
        mov %rsp, %rbp
        mov $2, %edi  // SIG_SETMASK
        mov %rsp, %rsi
        mov %rsp, %rdx
        mov $8, %r10d
        call_kernel __NR_rt_sigprocmask

        xor %edi, %edi
        mov $BLOCK, %esi
        mov $3, %edx      // PROT_READ | PROT_WRITE
        mov $0x22, %r10d  // MAP_PRIVATE | MAP_ANONYMOUS
        or $-1, %r8
        xor %r9d, %r9d
        call_kernel __NR_mmap
        mov %rax, %rbx
        test %rax, %rax
        js .Lunblock
        halt seep_stub_mapped
        xor %r13d, %r13d  // how much of the block a new thread has taken over
        cmp %r13, SEEP_DLOPEN(%rbx)
        je .Lunmap

        lea BLOCK - 16(%rbx), %rsp
        or $-1, %eax
        cdq
        mov SEEP_CPU_FEATURES(%rbx), %ecx
        fxsave64 PAGE(%rbx)
        jrcxz 1f
        xsave64 PAGE(%rbx)
1:      fninit
        mov %rcx, 8(%rsp)
        call *SEEP_ERRNO_LOCATION(%rbx)
        mov %rax, %r12
        mov (%rax), %eax
        mov %eax, 12(%rsp)

        mov SEEP_PTHREAD_CREATE(%rbx), %rax
        test %rax, %rax
        jnz 2f
        call .Lswap_loader_error
        mov %rbx, %rdi
        call .Lload
        call .Lswap_loader_error
        jmp .Lrestore
2:      pushq SEEP_PTHREAD_DETACH(%rbx)  // the new thread may unmap the page at any time
        push %rax
        lea 16(%rsp), %rdi
        xor %esi, %esi
        lea .Lthread(%rip), %rdx
        mov %rbx, %rcx
        call *%rax
        pop %rcx
        pop %rcx
        test %eax, %eax
        jz 3f
        mov %eax, SEEP_RESULT(%rbx)
        incl SEEP_IS_DONE(%rbx)
        jmp .Lrestore
3:      mov $PAGE, %r13d
        mov (%rsp), %rdi
        call *%rcx

.Lrestore:
        mov 12(%rsp), %eax
        mov %eax, (%r12)
        or $-1, %eax
        cdq
        mov 8(%rsp), %ecx
        fxrstor64 PAGE(%rbx)
        jrcxz 1f
        xrstor64 PAGE(%rbx)
1:      mov %rbp, %rsp
        test %r13d, %r13d
        jnz .Lunmap
        halt seep_stub_worked
.Lunmap:
        lea (%rbx, %r13), %rdi
        mov $BLOCK, %esi
        sub %r13d, %esi
        call_kernel __NR_munmap
.Lunblock:
        halt seep_stub_done
        mov $2, %edi
        mov %rsp, %rsi
        xor %edx, %edx
        mov $8, %r10d
        call_kernel __NR_rt_sigprocmask
        pop %rax
        .irp register, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
        pop %\register
        .endr
        popfq
        ret $128

.Lhalt:
        call_kernel __NR_gettid
        mov %eax, %edi
        mov $SEEP_HALT_SIGNAL, %esi
        call_kernel __NR_tkill
label seep_stub_halted
        ret

// Swaps dlerror's state with the top of the caller's stack, which is 0 at first.
.Lswap_loader_error:
        mov SEEP_LOADER_ERROR(%rbx), %rcx
        jrcxz 1f
        mov 8(%rsp), %rax
        xchg %rax, (%r12, %rcx)
        mov %rax, 8(%rsp)
1:      ret

// Loads the library and calls its function. The page is in rdi.
.Lload:
        push %rbx
        mov %rdi, %rbx
        mov SEEP_FUNCTION(%rbx), %rax
        test %rax, %rax
        jnz 5f
        add $SEEP_PATH, %rdi
        mov SEEP_DLOPEN_FLAGS(%rbx), %esi
        call *SEEP_DLOPEN(%rbx)
        test %rax, %rax
        jz 1f
        mov %rax, %rdi
        lea SEEP_SYMBOL(%rbx), %rsi
        call *SEEP_DLSYM(%rbx)
        test %rax, %rax
        jz 1f
5:      lea SEEP_OPTIONS(%rbx), %rdi
        call *%rax
        jmp 4f
1:      mov SEEP_DLERROR(%rbx), %rcx
        jrcxz 3f
        call *%rcx
        mov %rax, %rsi
        test %rsi, %rsi
        jz 3f
        lea SEEP_MESSAGE(%rbx), %rdi
        mov $SEEP_PATH - SEEP_MESSAGE - 1, %ecx
2:      lodsb
        stosb
        test %al, %al
        loopnz 2b
3:      or $-1, %eax
4:      mov %eax, SEEP_RESULT(%rbx)
        incl SEEP_IS_DONE(%rbx)
        pop %rbx
        ret

// This is the start of the new thread. On success the page is gone at once. After a failure the
// tool has a second to read why.
.Lthread:
        push %rbx
        mov %rdi, %rbx
        call .Lload
        xor %edi, %edi
        cmp %edi, SEEP_RESULT(%rbx)
        je 2f
        xor %esi, %esi
        mov $1000, %edx
        call_kernel __NR_poll
2:      mov %rbx, %rdi
        mov $PAGE, %esi
        call_kernel __NR_munmap
        pop %rbx
        ret

// The tail makes the rest of a call, and adds its result to what was done before. A failure shows
// at the program's next call.
        syscall
label seep_stub_tail
        pop %rcx
        test %rax, %rax
        jns 1f
        xor %eax, %eax
1:      add %rcx, %rax
        pop %rdi
        pop %rsi
        pop %rdx
        popfq
        pop %rsp
        ret $128

.Lblocked:
        .quad 0
label seep_stub_end

        .section .note.GNU-stack, "", @progbits
