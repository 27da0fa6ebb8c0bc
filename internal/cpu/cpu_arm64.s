//go:build !purego

#include "textflag.h"

// func Prefetch(lines []Address)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVD lines_base+0(FP), R0
	MOVD lines_len+8(FP), R1
	CBZ  R1, done

next:
	MOVD.P 8(R0), R2
	PRFM   (R2), PLDL1KEEP
	SUB    $1, R1
	CBNZ   R1, next

done:
	RET

// func PrefetchPair(read, write Address)
TEXT ·PrefetchPair(SB), NOSPLIT, $0-16
	MOVD read+0(FP), R0
	PRFM (R0), PLDL1KEEP
	MOVD write+8(FP), R0
	PRFM (R0), PSTL1KEEP
	RET

// func PrefetchTwo(first Address)
TEXT ·PrefetchTwo(SB), NOSPLIT, $0-8
	MOVD first+0(FP), R0
	PRFM (R0), PLDL1KEEP
	PRFM 64(R0), PLDL1KEEP
	RET

// func PrefetchRange(start Address, n int)
TEXT ·PrefetchRange(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD n+8(FP), R1
	ADD  R0, R1
	AND  $-64, R0

next:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  next
	RET

// func Ticks() int64
TEXT ·Ticks(SB), NOSPLIT, $0-8
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET
