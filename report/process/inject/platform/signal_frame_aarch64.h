// No jump of AArch64 leaves all registers as they are, so the stub goes back by rt_sigreturn. These
// are offsets in the frame that this call reads. The tool fills in the general registers.
#pragma once

#define SEEP_FRAME_SIGNAL_STACK 144
#define SEEP_FRAME_SIGNAL_MASK 168
#define SEEP_FRAME_REGISTERS 312
#define SEEP_FRAME_VECTOR_RECORD 592
#define SEEP_FRAME_BYTES 1136
