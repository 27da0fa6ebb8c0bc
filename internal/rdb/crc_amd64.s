//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// FOLD moves a lane on by one turn, and adds the input that lies there.
#define FOLD(off, lane) \
	MOVOA     lane, X5     \
	PCLMULQDQ $0x00, X4, lane \
	PCLMULQDQ $0x11, X4, X5 \
	MOVOU     off(SI), X6  \
	PXOR      X6, X5       \
	PXOR      X5, lane

// func fold(rest *[foldBytes]byte, crc uint64, b *byte, size int, factors *[2]uint64)
TEXT ·fold(SB), NOSPLIT, $0-40
	MOVQ  b+16(FP), SI
	MOVQ  size+24(FP), CX
	MOVQ  factors+32(FP), AX
	MOVOU (AX), X4
	MOVOU (SI), X0
	MOVOU 16(SI), X1
	MOVOU 32(SI), X2
	MOVOU 48(SI), X3
	MOVQ  crc+8(FP), X5
	PXOR  X5, X0
	SUBQ  $const_foldBytes, CX

loop:
	ADDQ $const_foldBytes, SI
	FOLD(0, X0)
	FOLD(16, X1)
	FOLD(32, X2)
	FOLD(48, X3)
	SUBQ $const_foldBytes, CX
	JNZ  loop

	MOVQ  rest+0(FP), DI
	MOVOU X0, (DI)
	MOVOU X1, 16(DI)
	MOVOU X2, 32(DI)
	MOVOU X3, 48(DI)
	RET
