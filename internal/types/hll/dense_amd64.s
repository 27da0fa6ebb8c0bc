//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Both loops take 32 registers a turn: 24 packed bytes, three for each 32-bit lane.

// spread turns three bytes a, b, c into the 16-bit words ab and bc. The upper half is
// loaded from byte 8, not 12, so that no load passes the end.
DATA spread<>+0(SB)/8, $0x0504040302010100
DATA spread<>+8(SB)/8, $0x0b0a0a0908070706
DATA spread<>+16(SB)/8, $0x0908080706050504
DATA spread<>+24(SB)/8, $0x0f0e0e0d0c0b0b0a
GLOBL spread<>(SB), RODATA|NOPTR, $32

// squeeze drops the top byte of each lane, and join closes the gap between the halves.
DATA squeeze<>+0(SB)/8, $0x0908060504020100
DATA squeeze<>+8(SB)/8, $0x808080800e0d0c0a
GLOBL squeeze<>(SB), RODATA|NOPTR, $16

DATA join<>+0(SB)/8, $0x0703060504020100
GLOBL join<>(SB), RODATA|NOPTR, $8

#define LANES(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTD x, y

// func mergeVectors(ranks *[numRegisters]uint8, p *packed)
TEXT ·mergeVectors(SB), NOSPLIT, $0-16
	MOVQ    ranks+0(FP), DI
	MOVQ    p+8(FP), SI
	VMOVDQU spread<>(SB), Y4
	LANES(0x00010010, X5, Y5)
	LANES(0x003f003f, X6, Y6)
	LANES(0x3f003f00, X7, Y7)
	MOVL    $(const_numRegisters/32), CX

loop:
	PREFETCHT0  1024(SI)
	VMOVDQU     (SI), X0
	VINSERTI128 $1, 8(SI), Y0, Y0
	VPSHUFB     Y4, Y0, Y0

	// Each word has two registers in its top 12 bits once ab is shifted to match bc.
	VPMULLW Y5, Y0, Y0
	VPSRLW  $2, Y0, Y1
	VPSRLW  $4, Y0, Y0
	VPAND   Y7, Y1, Y1
	VPAND   Y6, Y0, Y0
	VPOR    Y1, Y0, Y0
	VPMAXUB (DI), Y0, Y0
	VMOVDQU Y0, (DI)
	ADDQ    $24, SI
	ADDQ    $32, DI
	DECL    CX
	JNZ     loop
	VZEROUPPER
	RET

// func packVectors(p *packed, ranks *[numRegisters]uint8)
TEXT ·packVectors(SB), NOSPLIT, $0-16
	MOVQ           p+0(FP), DI
	MOVQ           ranks+8(FP), SI
	VBROADCASTI128 squeeze<>(SB), Y4
	VPMOVZXBD      join<>(SB), Y5
	LANES(0x40014001, X6, Y6)
	LANES(0x10000001, X7, Y7)
	MOVL           $(const_numRegisters/32), CX

loop:
	// Multiplying and adding neighbours joins 6 bits to 12, and 12 to 24.
	VMOVDQU      (SI), Y0
	VPMADDUBSW   Y6, Y0, Y0
	VPMADDWD     Y7, Y0, Y0
	VPSHUFB      Y4, Y0, Y0
	VPERMD       Y0, Y5, Y0
	VEXTRACTI128 $1, Y0, X1
	VMOVDQU      X0, (DI)
	VMOVQ        X1, 16(DI)
	ADDQ         $32, SI
	ADDQ         $24, DI
	DECL         CX
	JNZ          loop
	VZEROUPPER
	RET
