//go:build !purego

#include "textflag.h"

// func Prefetch(lines []Address)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ lines_base+0(FP), SI
	MOVQ lines_len+8(FP), CX
	LEAQ (SI)(CX*8), CX
	JMP  test

next:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	ADDQ       $8, SI

test:
	CMPQ SI, CX
	JCS  next
	RET

// func PrefetchPair(read, write Address)
TEXT ·PrefetchPair(SB), NOSPLIT, $0-16
	MOVQ       read+0(FP), AX
	PREFETCHT0 (AX)
	MOVQ       write+8(FP), AX
	BYTE       $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	RET

// func PrefetchTwo(first Address)
TEXT ·PrefetchTwo(SB), NOSPLIT, $0-8
	MOVQ       first+0(FP), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	RET

// func PrefetchRange(start Address, n int)
TEXT ·PrefetchRange(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ n+8(FP), CX
	ADDQ AX, CX
	ANDQ $-64, AX

next:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, CX
	JCS        next
	RET

// func Ticks() int64
TEXT ·Ticks(SB), NOSPLIT, $0-8
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET
