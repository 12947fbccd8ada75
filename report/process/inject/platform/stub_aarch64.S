// This does what stub_x86_64.S does, and its comments hold here too. The stub is entered with a
// signal frame on top of the stack.
#include <asm/unistd.h>

#include "report/process/inject/platform/signal_frame_aarch64.h"
#include "report/process/inject/platform/stub.h"

// The largest size of a page.
#define PAGE 0x10000
#define BLOCK 0x50000

.macro call_kernel number
        mov x8, #\number
        svc #0
.endm

.macro label name
        .globl \name
\name:
.endm

.macro halt name
        bl .Lhalt
label \name
.endm

.macro call_page field
        ldr x16, [x19, #\field]
        blr x16
.endm

        .section .rodata
        .balign 4
label seep_stub
        mov x20, sp
        mov x0, #2  // SIG_SETMASK
        adr x1, .Lblocked
        bl .Lcomplete_frame

        mov x0, #0
        mov x1, #BLOCK
        mov x2, #3     // PROT_READ | PROT_WRITE
        mov x3, #0x22  // MAP_PRIVATE | MAP_ANONYMOUS
        mov x4, #-1
        mov x5, #0
        call_kernel __NR_mmap
        mov x19, x0
        tbnz x0, #63, .Lunblock
        halt seep_stub_mapped
        mov x22, #0  // how much of the block a new thread has taken over
        ldr x0, [x19, #SEEP_DLOPEN]
        cbz x0, .Lunmap

        add sp, x19, #BLOCK
        mov x29, #0
        msr fpcr, xzr
        call_page SEEP_ERRNO_LOCATION
        mov x21, x0
        ldr w23, [x21]
        mov x24, #0

        ldr x0, [x19, #SEEP_PTHREAD_CREATE]
        cbnz x0, 1f
        bl .Lswap_loader_error
        mov x0, x19
        bl .Lload
        bl .Lswap_loader_error
        b .Lrestore
1:      ldr x24, [x19, #SEEP_PTHREAD_DETACH]  // the new thread may unmap the page at any time
        sub sp, sp, #16
        mov x0, sp
        mov x1, #0
        adr x2, .Lthread
        mov x3, x19
        call_page SEEP_PTHREAD_CREATE
        cbz w0, 2f
        bl .Lreport
        b .Lrestore
2:      mov x22, #PAGE
        ldr x0, [sp]
        blr x24

.Lrestore:
        str w23, [x21]
        mov sp, x20
        add x9, x20, #SEEP_FRAME_VECTOR_RECORD + 8
        ldp w10, w11, [x9], #8
        msr fpsr, x10
        msr fpcr, x11
        .irp vectors, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d
        ld1 {\vectors}, [x9], #64
        .endr
        cbnz x22, .Lunmap
        halt seep_stub_worked
.Lunmap:
        add x0, x19, x22
        mov x1, #BLOCK
        sub x1, x1, x22
        call_kernel __NR_munmap
.Lunblock:
        halt seep_stub_done
        call_kernel __NR_rt_sigreturn

.Lhalt:
        call_kernel __NR_gettid
        mov x1, #SEEP_HALT_SIGNAL
        call_kernel __NR_tkill
label seep_stub_halted
        ret

// Stores the vector state, the signal stack and the mask in the frame. It takes the first two
// arguments of rt_sigprocmask.
.Lcomplete_frame:
        add x2, sp, #SEEP_FRAME_SIGNAL_MASK
        mov x3, #8
        call_kernel __NR_rt_sigprocmask
        mov x0, #0
        add x1, sp, #SEEP_FRAME_SIGNAL_STACK
        call_kernel __NR_sigaltstack
        add x9, sp, #SEEP_FRAME_VECTOR_RECORD + 8
        mrs x10, fpsr
        mrs x11, fpcr
        stp w10, w11, [x9], #8
        .irp vectors, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d
        st1 {\vectors}, [x9], #64
        .endr
        ret

// Swaps dlerror's state with x24, which is 0 at first.
.Lswap_loader_error:
        ldr x0, [x19, #SEEP_LOADER_ERROR]
        cbz x0, 1f
        ldr x1, [x21, x0]
        str x24, [x21, x0]
        mov x24, x1
1:      ret

.Lreport:
        str w0, [x19, #SEEP_RESULT]
        mov w1, #1
        add x2, x19, #SEEP_IS_DONE
        stlr w1, [x2]
        ret

// Loads the library and calls its function. The page is in x0.
.Lload:
        stp x19, x30, [sp, #-16]!
        mov x19, x0
        ldr x0, [x19, #SEEP_FUNCTION]
        cbnz x0, 5f
        add x0, x19, #SEEP_PATH
        ldr x1, [x19, #SEEP_DLOPEN_FLAGS]
        call_page SEEP_DLOPEN
        cbz x0, 1f
        add x1, x19, #SEEP_SYMBOL
        call_page SEEP_DLSYM
        cbz x0, 1f
5:      mov x16, x0
        add x0, x19, #SEEP_OPTIONS
        blr x16
        b 4f
1:      ldr x16, [x19, #SEEP_DLERROR]
        cbz x16, 3f
        blr x16
        cbz x0, 3f
        mov x1, #SEEP_MESSAGE
2:      ldrb w2, [x0], #1
        strb w2, [x19, x1]
        add x1, x1, #1
        cmp x1, #SEEP_PATH - 1
        ccmp w2, #0, #4, ne
        b.ne 2b
3:      mov w0, #-1
4:      bl .Lreport
        ldp x19, x30, [sp], #16
        ret

.Lthread:
        hint #34  // bti c
        stp x19, x30, [sp, #-32]!
        mov x19, x0
        bl .Lload
        cbz w0, 1f
        mov x0, #1
        stp x0, xzr, [sp, #16]
        mov x0, #0
        mov x1, #0
        add x2, sp, #16
        mov x3, #0
        call_kernel __NR_ppoll
1:      mov x0, x19
        mov x1, #PAGE
        call_kernel __NR_munmap
        ldp x19, x30, [sp], #32
        ret

        svc #0
label seep_stub_tail
        bic x0, x0, x0, asr #63
        ldr x1, [sp, #SEEP_FRAME_REGISTERS]
        add x1, x1, x0
        str x1, [sp, #SEEP_FRAME_REGISTERS]
        mov x1, #0
        bl .Lcomplete_frame
        call_kernel __NR_rt_sigreturn

.Lblocked:
        .quad 0
label seep_stub_end

        .section .note.GNU-stack, "", @progbits
