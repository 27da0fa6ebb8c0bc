//go:build !purego

#include "textflag.h"

// Each kernel is written once, as macros, and expanded for both widths of register. SI runs over a
// and DI over one of the rows, CX counts the bytes left, S0 to S3 are sums and T0 to T3 are spare.
// R10 runs over the slice of rows up to R11, and R12 over the sums.
//
// Waiting for memory costs more than the arithmetic. So the first lines of all rows are prefetched
// at the start, and the rest of each, by way of BX, while the row two before it is read.

// A step adds the WIDTH bytes at an offset of both rows to the sum s.

#define DOT_F32(at, s) \
	VMOVUPS     (at)(SI), T0; \
	VFMADD231PS (at)(DI), T0, s

#define SQUARES_F32(at, s) \
	VMOVUPS     (at)(SI), T0; \
	VSUBPS      (at)(DI), T0, T0; \
	VFMADD231PS T0, T0, s

#define DOT_F64(at, s) \
	VMOVUPD     (at)(SI), T0; \
	VFMADD231PD (at)(DI), T0, s

#define SQUARES_F64(at, s) \
	VMOVUPD     (at)(SI), T0; \
	VSUBPD      (at)(DI), T0, T0; \
	VFMADD231PD T0, T0, s

// WIDEN loads the first row into T0 and T1 and the second into T2 and T3, at twice their width.
#define WIDEN(op, at) \
	op (at)(SI), T0; \
	op (at+WIDTH/2)(SI), T1; \
	op (at)(DI), T2; \
	op (at+WIDTH/2)(DI), T3

#define WIDEN_BRAIN(at) \
	WIDEN(VPMOVZXWD, at); \
	VPSLLD $16, T0, T0; \
	VPSLLD $16, T1, T1; \
	VPSLLD $16, T2, T2; \
	VPSLLD $16, T3, T3

#define DOT_FLOATS(s) \
	VFMADD231PS T2, T0, s; \
	VFMADD231PS T3, T1, s

#define SQUARES_FLOATS(s) \
	VSUBPS      T2, T0, T0; \
	VSUBPS      T3, T1, T1; \
	VFMADD231PS T0, T0, s; \
	VFMADD231PS T1, T1, s

#define PRODUCTS_WORDS(x, y, s) \
	VPMADDWD x, T0, T0; \
	VPMADDWD y, T1, T1; \
	VPADDD   T0, s, s; \
	VPADDD   T1, s, s

#define SQUARES_WORDS(s) \
	VPSUBW T2, T0, T0; \
	VPSUBW T3, T1, T1; \
	PRODUCTS_WORDS(T0, T1, s)

#define DOT_HALF(at, s) WIDEN(VCVTPH2PS, at); DOT_FLOATS(s)
#define SQUARES_HALF(at, s) WIDEN(VCVTPH2PS, at); SQUARES_FLOATS(s)
#define DOT_BRAIN(at, s) WIDEN_BRAIN(at); DOT_FLOATS(s)
#define SQUARES_BRAIN(at, s) WIDEN_BRAIN(at); SQUARES_FLOATS(s)
#define DOT_I8(at, s) WIDEN(VPMOVSXBW, at); PRODUCTS_WORDS(T2, T3, s)
#define SQUARES_I8(at, s) WIDEN(VPMOVSXBW, at); SQUARES_WORDS(s)
#define DOT_U8(at, s) WIDEN(VPMOVZXBW, at); PRODUCTS_WORDS(T2, T3, s)
#define SQUARES_U8(at, s) WIDEN(VPMOVZXBW, at); SQUARES_WORDS(s)

// Q8 lacks -128, so one operand's signs can be moved to the other and bytes be multiplied
// without widening or saturation. T3 holds words of 1. AVX-512 has no VPSIGNB.
#define DOT_Q8(at, s) \
	VMOVDQU    (at)(SI), T0; \
	VMOVDQU    (at)(DI), T1; \
	VPSIGNB    T0, T1, T1; \
	VPABSB     T0, T0; \
	VPMADDUBSW T1, T0, T0; \
	VPMADDWD   T3, T0, T0; \
	VPADDD     T0, s, s

#define SLICE 24

// SUM takes steps over a row and adds the sums up into the lanes of X0.
#define SUM(step, add) \
	MOVQ  rows_base+24(FP), R10; \
	MOVQ  rows_len+32(FP), R11; \
	MOVQ  sums_base+48(FP), R12; \
	IMULQ $SLICE, R11; \
	TESTQ R11, R11; \
	JEQ   end; \
	ADDQ  R10, R11; \
	MOVQ  R10, AX; \
heads: \
	MOVQ  (AX), BX; \
	PREFETCHT0 (BX); \
	PREFETCHT0 64(BX); \
	PREFETCHT0 128(BX); \
	ADDQ  $SLICE, AX; \
	CMPQ  AX, R11; \
	JCS   heads; \
row: \
	MOVQ  a_base+0(FP), SI; \
	MOVQ  a_len+8(FP), CX; \
	MOVQ  (R10), DI; \
	LEAQ  (2*SLICE)(R10), BX; \
	CMPQ  BX, R11; \
	CMOVQCC R10, BX; \
	MOVQ  (BX), BX; \
	SUBQ  DI, BX; \
	VPXOR X0, X0, X0; \
	VPXOR X1, X1, X1; \
	VPXOR X2, X2, X2; \
	VPXOR X3, X3, X3; \
	CMPQ  CX, $(4*WIDTH); \
	JLT   single; \
four: \
	PREFETCH_FOUR; \
	step(0, S0); \
	step(WIDTH, S1); \
	step(2*WIDTH, S2); \
	step(3*WIDTH, S3); \
	ADDQ  $(4*WIDTH), SI; \
	ADDQ  $(4*WIDTH), DI; \
	SUBQ  $(4*WIDTH), CX; \
	CMPQ  CX, $(4*WIDTH); \
	JGE   four; \
single: \
	CMPQ  CX, $WIDTH; \
	JLT   done; \
	PREFETCHT0 WIDTH(DI)(BX*1); \
	step(0, S0); \
	ADDQ  $WIDTH, SI; \
	ADDQ  $WIDTH, DI; \
	SUBQ  $WIDTH, CX; \
	JMP   single; \
done: \
	add   S1, S0, S0; \
	add   S3, S2, S2; \
	add   S2, S0, S0; \
	FOLD_WIDE(add); \
	VEXTRACTF128 $1, Y0, X1; \
	add   X1, X0, X0; \
	VPSHUFD $0x4e, X0, X1; \
	add   X1, X0, X0

// NEXT stores the double in X0 and goes on to the next row.
#define NEXT \
	VMOVSD X0, (R12); \
	ADDQ   $8, R12; \
	ADDQ   $SLICE, R10; \
	CMPQ   R10, R11; \
	JCS    row; \
end: \
	VZEROUPPER; \
	RET

#define DOUBLES(step) \
	SUM(step, VADDPD); \
	NEXT

#define SINGLES(step) \
	SUM(step, VADDPS); \
	VMOVSHDUP X0, X1; \
	VADDSS    X1, X0, X0; \
	VCVTSS2SD X0, X0, X0; \
	NEXT

// extend is MOVLQSX for a sum that can be negative, and MOVL for one that can need all 32 bits.
#define INTEGERS(step, extend) \
	SUM(step, VPADDD); \
	VMOVSHDUP  X0, X1; \
	VPADDD     X1, X0, X0; \
	VMOVD      X0, AX; \
	extend     AX, AX; \
	VCVTSI2SDQ AX, X0, X0; \
	NEXT

#define WIDTH 32
#define PREFETCH_FOUR PREFETCHT0 64(DI)(BX*1); PREFETCHT0 128(DI)(BX*1)
#define FOLD_WIDE(add)
#define S0 Y0
#define S1 Y1
#define S2 Y2
#define S3 Y3
#define T0 Y4
#define T1 Y5
#define T2 Y6
#define T3 Y7

TEXT ·dotQ8AVX2(SB), NOSPLIT, $0-72
	VPCMPEQW T3, T3, T3
	VPSRLW   $15, T3, T3
	INTEGERS(DOT_Q8, MOVLQSX)

TEXT ·dotF32AVX2(SB), NOSPLIT, $0-72
	SINGLES(DOT_F32)

TEXT ·squaresF32AVX2(SB), NOSPLIT, $0-72
	SINGLES(SQUARES_F32)

TEXT ·dotF64AVX2(SB), NOSPLIT, $0-72
	DOUBLES(DOT_F64)

TEXT ·squaresF64AVX2(SB), NOSPLIT, $0-72
	DOUBLES(SQUARES_F64)

TEXT ·dotHalfAVX2(SB), NOSPLIT, $0-72
	SINGLES(DOT_HALF)

TEXT ·squaresHalfAVX2(SB), NOSPLIT, $0-72
	SINGLES(SQUARES_HALF)

TEXT ·dotBrainAVX2(SB), NOSPLIT, $0-72
	SINGLES(DOT_BRAIN)

TEXT ·squaresBrainAVX2(SB), NOSPLIT, $0-72
	SINGLES(SQUARES_BRAIN)

TEXT ·dotI8AVX2(SB), NOSPLIT, $0-72
	INTEGERS(DOT_I8, MOVLQSX)

TEXT ·squaresI8AVX2(SB), NOSPLIT, $0-72
	INTEGERS(SQUARES_I8, MOVL)

TEXT ·dotU8AVX2(SB), NOSPLIT, $0-72
	INTEGERS(DOT_U8, MOVL)

TEXT ·squaresU8AVX2(SB), NOSPLIT, $0-72
	INTEGERS(SQUARES_U8, MOVL)

#undef WIDTH
#undef PREFETCH_FOUR
#undef FOLD_WIDE
#undef S0
#undef S1
#undef S2
#undef S3
#undef T0
#undef T1
#undef T2
#undef T3

#define WIDTH 64
#define PREFETCH_FOUR PREFETCHT0 64(DI)(BX*1); PREFETCHT0 128(DI)(BX*1); PREFETCHT0 192(DI)(BX*1); PREFETCHT0 256(DI)(BX*1)
#define FOLD_WIDE(add) VEXTRACTF64X4 $1, Z0, Y1; add Y1, Y0, Y0
#define S0 Z0
#define S1 Z1
#define S2 Z2
#define S3 Z3
#define T0 Z4
#define T1 Z5
#define T2 Z6
#define T3 Z7

TEXT ·dotF32AVX512(SB), NOSPLIT, $0-72
	SINGLES(DOT_F32)

TEXT ·squaresF32AVX512(SB), NOSPLIT, $0-72
	SINGLES(SQUARES_F32)

TEXT ·dotF64AVX512(SB), NOSPLIT, $0-72
	DOUBLES(DOT_F64)

TEXT ·squaresF64AVX512(SB), NOSPLIT, $0-72
	DOUBLES(SQUARES_F64)

TEXT ·dotHalfAVX512(SB), NOSPLIT, $0-72
	SINGLES(DOT_HALF)

TEXT ·squaresHalfAVX512(SB), NOSPLIT, $0-72
	SINGLES(SQUARES_HALF)

TEXT ·dotBrainAVX512(SB), NOSPLIT, $0-72
	SINGLES(DOT_BRAIN)

TEXT ·squaresBrainAVX512(SB), NOSPLIT, $0-72
	SINGLES(SQUARES_BRAIN)

TEXT ·dotI8AVX512(SB), NOSPLIT, $0-72
	INTEGERS(DOT_I8, MOVLQSX)

TEXT ·squaresI8AVX512(SB), NOSPLIT, $0-72
	INTEGERS(SQUARES_I8, MOVL)

TEXT ·dotU8AVX512(SB), NOSPLIT, $0-72
	INTEGERS(DOT_U8, MOVL)

TEXT ·squaresU8AVX512(SB), NOSPLIT, $0-72
	INTEGERS(SQUARES_U8, MOVL)
