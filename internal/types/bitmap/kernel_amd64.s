//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The processor's own prefetcher stops at each page's end; these loops ask ahead.
#define AHEAD 2048

// The number of set bits in each of the 16 nibbles.
DATA nibbleBits<>+0(SB)/8, $0x0302020102010100
DATA nibbleBits<>+8(SB)/8, $0x0403030203020201
GLOBL nibbleBits<>(SB), RODATA|NOPTR, $16

// COUNT leaves in each byte of sum the number of set bits in that byte of the input.
#define COUNT(off, sum) \
	VMOVDQU off(SI), sum  \
	VPSRLW  $4, sum, Y4   \
	VPAND   Y6, sum, sum  \
	VPAND   Y6, Y4, Y4    \
	VPSHUFB sum, Y5, sum  \
	VPSHUFB Y4, Y5, Y4    \
	VPADDB  Y4, sum, sum

// func countAVX2(b *byte, size int) int64
TEXT ·countAVX2(SB), NOSPLIT, $0-24
	MOVQ           b+0(FP), SI
	MOVQ           size+8(FP), CX
	VBROADCASTI128 nibbleBits<>(SB), Y5
	MOVL           $0x0f, AX
	VMOVD          AX, X6
	VPBROADCASTB   X6, Y6
	VPXOR          Y7, Y7, Y7
	VPXOR          Y8, Y8, Y8

loop:
	PREFETCHT0 AHEAD(SI)
	PREFETCHT0 (AHEAD+64)(SI)
	COUNT(0, Y0)
	COUNT(32, Y1)
	COUNT(64, Y2)
	COUNT(96, Y3)
	VPADDB     Y1, Y0, Y0
	VPADDB     Y3, Y2, Y2
	VPADDB     Y2, Y0, Y0
	VPSADBW    Y7, Y0, Y0
	VPADDQ     Y0, Y8, Y8
	ADDQ       $const_stride, SI
	SUBQ       $const_stride, CX
	JNZ        loop

	VEXTRACTI128 $1, Y8, X0
	VPADDQ       X0, X8, X0
	VPSRLDQ      $8, X0, X1
	VPADDQ       X1, X0, X0
	VMOVQ        X0, AX
	VZEROUPPER
	MOVQ         AX, ret+16(FP)
	RET

// func countAVX512(b *byte, size int) int64
TEXT ·countAVX512(SB), NOSPLIT, $0-24
	MOVQ   b+0(FP), SI
	MOVQ   size+8(FP), CX
	VPXORQ Z2, Z2, Z2
	VPXORQ Z3, Z3, Z3

loop:
	PREFETCHT0 AHEAD(SI)
	PREFETCHT0 (AHEAD+64)(SI)
	VPOPCNTQ   (SI), Z0
	VPOPCNTQ   64(SI), Z1
	VPADDQ     Z0, Z2, Z2
	VPADDQ     Z1, Z3, Z3
	ADDQ       $const_stride, SI
	SUBQ       $const_stride, CX
	JNZ        loop

	VPADDQ        Z3, Z2, Z2
	VEXTRACTI64X4 $1, Z2, Y0
	VPADDQ        Y0, Y2, Y2
	VEXTRACTI128  $1, Y2, X0
	VPADDQ        X0, X2, X0
	VPSRLDQ       $8, X0, X1
	VPADDQ        X1, X0, X0
	VMOVQ         X0, AX
	VZEROUPPER
	MOVQ          AX, ret+16(FP)
	RET

#define AND(a, b) VPAND a, b, b
#define OR(a, b) VPOR a, b, b
#define XOR(a, b) VPXOR a, b, b
#define ANDNOT(a, b) VPANDN a, b, b
#define NAND(a, b) VPAND a, b, b; VPXOR Y4, b, b

#define APPLY(GATE, label) \
label:                               \
	PREFETCHT0 AHEAD(SI)(AX*1)       \
	PREFETCHT0 (AHEAD+64)(SI)(AX*1)  \
	PREFETCHT0 AHEAD(DX)(AX*1)       \
	PREFETCHT0 (AHEAD+64)(DX)(AX*1)  \
	VMOVDQU    (DX)(AX*1), Y0        \
	VMOVDQU    32(DX)(AX*1), Y1      \
	VMOVDQU    64(DX)(AX*1), Y2      \
	VMOVDQU    96(DX)(AX*1), Y3      \
	GATE(0(SI)(AX*1), Y0)            \
	GATE(32(SI)(AX*1), Y1)           \
	GATE(64(SI)(AX*1), Y2)           \
	GATE(96(SI)(AX*1), Y3)           \
	VMOVDQU    Y0, (DI)(AX*1)        \
	VMOVDQU    Y1, 32(DI)(AX*1)      \
	VMOVDQU    Y2, 64(DI)(AX*1)      \
	VMOVDQU    Y3, 96(DI)(AX*1)      \
	ADDQ       $const_stride, AX     \
	CMPQ       AX, CX                \
	JB         label                 \
	VZEROUPPER                       \
	RET

// func applyAVX2(which gate, dst, a, b *byte, size int)
TEXT ·applyAVX2(SB), NOSPLIT, $0-40
	MOVQ     which+0(FP), BX
	MOVQ     dst+8(FP), DI
	MOVQ     a+16(FP), SI
	MOVQ     b+24(FP), DX
	MOVQ     size+32(FP), CX
	XORL     AX, AX
	VPCMPEQB Y4, Y4, Y4
	CMPQ     BX, $const_and
	JEQ      and
	CMPQ     BX, $const_or
	JEQ      or
	CMPQ     BX, $const_xor
	JEQ      xor
	CMPQ     BX, $const_andNot
	JEQ      andNot
	APPLY(NAND, nand)
	APPLY(AND, and)
	APPLY(OR, or)
	APPLY(XOR, xor)
	APPLY(ANDNOT, andNot)
