//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Merging and packing take 32 registers a turn: 24 packed bytes, three for each 32-bit lane.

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

// TOTAL adds the bytes of y to the integer at dst. Y15 is zero.
#define TOTAL(x, y, dst) \
	VPSADBW      Y15, y, y  \
	VEXTRACTI128 $1, y, X14 \
	VPADDQ       X14, x, x  \
	VPSRLDQ      $8, x, X14 \
	VPADDQ       X14, x, x  \
	VMOVQ        x, AX      \
	ADDQ         AX, dst    \
	VPXOR        y, y, y

#define TALLY(off) \
	VMOVDQU  off(SI), Y8  \
	VPCMPEQB Y8, Y4, Y9   \
	VPCMPEQB Y8, Y5, Y10  \
	VPCMPEQB Y8, Y6, Y11  \
	VPCMPEQB Y8, Y7, Y12  \
	VPSUBB   Y9, Y0, Y0   \
	VPSUBB   Y10, Y1, Y1  \
	VPSUBB   Y11, Y2, Y2  \
	VPSUBB   Y12, Y3, Y3

// func countVectors(counts *[4]int, ranks *[numRegisters]uint8, first uint8)
TEXT ·countVectors(SB), NOSPLIT, $0-17
	MOVQ         counts+0(FP), DI
	MOVQ         ranks+8(FP), SI
	MOVBLZX      first+16(FP), AX
	VMOVD        AX, X4
	VPBROADCASTB X4, Y4
	VPCMPEQB     Y8, Y8, Y8
	VPSUBB       Y8, Y4, Y5
	VPSUBB       Y8, Y5, Y6
	VPSUBB       Y8, Y6, Y7
	VPXOR        Y0, Y0, Y0
	VPXOR        Y1, Y1, Y1
	VPXOR        Y2, Y2, Y2
	VPXOR        Y3, Y3, Y3
	VPXOR        Y15, Y15, Y15

	// The counters are bytes, so they are emptied after 128 vectors.
	MOVL $(const_numRegisters/32/128), DX

batch:
	MOVL $(128/2), CX

loop:
	TALLY(0)
	TALLY(32)
	ADDQ $64, SI
	DECL CX
	JNZ  loop
	TOTAL(X0, Y0, 0(DI))
	TOTAL(X1, Y1, 8(DI))
	TOTAL(X2, Y2, 16(DI))
	TOTAL(X3, Y3, 24(DI))
	DECL DX
	JNZ  batch
	VZEROUPPER
	RET

// maskBytes sends each byte of a 32-bit mask to the eight bytes that its bits stand for.
DATA maskBytes<>+0(SB)/8, $0x0000000000000000
DATA maskBytes<>+8(SB)/8, $0x0101010101010101
DATA maskBytes<>+16(SB)/8, $0x0202020202020202
DATA maskBytes<>+24(SB)/8, $0x0303030303030303
GLOBL maskBytes<>(SB), RODATA|NOPTR, $32

// EXPAND turns each bit of r into a byte of y that is all ones or all zeros.
#define EXPAND(r, x, y) \
	VMOVD        r, x      \
	VPBROADCASTD x, y      \
	VPSHUFB      Y8, y, y  \
	VPAND        Y9, y, y  \
	VPCMPEQB     Y9, y, y

// func skipVectors(runs []byte, index int) (skipped, registers int, midRun bool)
TEXT ·skipVectors(SB), NOSPLIT, $0-49
	MOVQ         runs_base+0(FP), SI
	MOVQ         runs_len+8(FP), DI
	MOVQ         index+24(FP), R11
	VMOVDQU      maskBytes<>(SB), Y8
	MOVQ         $0x8040201008040201, AX
	VMOVQ        AX, X9
	VPBROADCASTQ X9, Y9
	LANES(0x3f3f3f3f, X10, Y10)
	LANES(0x03030303, X11, Y11)
	VPXOR        Y15, Y15, Y15
	ANDQ         $~31, DI
	XORL         R8, R8         // skipped
	XORL         R9, R9         // registers
	XORL         R10, R10       // midRun
	JMP          test

loop:
	// The masks are those of skipWords, with a bit for each byte. BX is alike, then heads.
	VMOVDQU   (SI)(R8*1), Y0
	VPADDB    Y0, Y0, Y1
	VPANDN    Y1, Y0, Y1
	VPMOVMSKB Y1, AX
	MOVL      R10, BX
	NOTL      BX
	ANDL      AX, BX
	LEAL      (BX)(BX*1), AX
	NOTL      AX
	ANDL      BX, AX
	ANDL      $0x55555555, AX
	ADDL      BX, AX
	XORL      $0x55555555, AX
	ANDL      AX, BX
	LEAL      (R10)(BX*2), DX
	EXPAND(BX, X2, Y2)
	EXPAND(DX, X3, Y3)

	VPBLENDVB    Y0, Y11, Y10, Y1
	VPOR         Y3, Y1, Y1
	VPAND        Y0, Y1, Y1       // the bits of each byte that are a length
	VPANDN       Y1, Y2, Y3
	VPAND        Y1, Y2, Y2
	VPSADBW      Y15, Y3, Y3
	VPSADBW      Y15, Y2, Y2
	VPSLLQ       $8, Y2, Y2
	VPADDQ       Y3, Y2, Y2
	VEXTRACTI128 $1, Y2, X3
	VPADDQ       X3, X2, X2
	VPSRLDQ      $8, X2, X3
	VPADDQ       X3, X2, X2
	VMOVQ        X2, AX
	POPCNTL      BX, DX
	SUBQ         DX, AX
	LEAQ         32(R9)(AX*1), AX
	CMPQ         AX, R11
	JGT          done
	MOVQ         AX, R9
	SHRL         $31, BX
	MOVL         BX, R10
	ADDQ         $32, R8

test:
	CMPQ R8, DI
	JLT  loop

done:
	VZEROUPPER
	MOVQ R8, skipped+32(FP)
	MOVQ R9, registers+40(FP)
	MOVB R10, midRun+48(FP)
	RET
