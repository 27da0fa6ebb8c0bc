// Package compile turns Lua 5.1 source into code for a register machine. Only
// package lua calls it.
package compile

import "github.com/sorrel-db/sorrel/internal/lua/syntax"

// Op is an operation. Below, A, B and C stand for those registers, K for the
// instruction's constant and N for its number.
type Op uint8

// The operations. A count of values is Many when the values run to the top of
// the stack, where the instruction before left it.
const (
	Move      Op = iota // A = B
	LoadK               // A = K
	GetUpval            // A = upvalue N
	SetUpval            // upvalue N = A
	GetGlobal           // A = env[K]
	SetGlobal           // env[K] = A
	GetIndex            // A = B[C]
	GetField            // A = B[K], K a string
	GetItem             // A = B[N]
	SetIndex            // B[C] = A
	SetField            // B[K] = A, K a string
	Self                // A, A+1 = B[K], B
	NewTable            // A = a table with room for N items and M fields
	SetList             // A[M+1], A[M+2]... = the N values after A

	Add // A = B op C, in the order of syntax.Add to syntax.Pow
	Sub
	Mul
	Div
	Mod
	Pow
	AddK // A = B op K, K a number
	SubK
	MulK
	DivK
	ModK
	PowK
	KAdd // A = K op B
	KSub
	KMul
	KDiv
	KMod
	KPow
	Neg    // A = -B
	Not    // A = not B
	Len    // A = #B
	Concat // A = the N values from B, joined

	Jump // go to Target
	Loop // go back to Target; every cycle in the code has a Loop, ForLoop or IterLoop
	Test // go to Target if the truth of B equals When; likewise for the comparisons
	Eq   // B == C
	EqK  // B == K
	Lt   // B < C
	Le   // B <= C
	LtK  // B < K, K a number
	LeK  // B <= K
	GtK  // K < B
	GeK  // K <= B

	ForPrep  // make A, A+1, A+2 numbers, take a step back and go to the ForLoop
	ForLoop  // step A, and while it is within A+1 copy it to A+3 and go to Target
	IterPrep // recognise the iterator in A, and go to the IterLoop
	IterLoop // put N results of A(A+1, A+2) from A+3, and unless the first is nil go to Target

	Call     // M results from A = A(N arguments)
	TailCall // return A(N arguments); a Return follows, for callees written in Go
	Return   // return N values from A
	Closure  // A = an instance of Protos[N]
	Close    // detach the upvalues from A up
	Vararg   // N values from A = ...
)

// Many is a count of values that is known only at run time.
const Many = -1

// Instr is one instruction.
type Instr struct {
	Op      Op
	When    bool
	A, B, C int
	N, M    int
	Target  int
	K       *syntax.Const
	Line    int
}

// Capture says where a closure finds an upvalue in the function that makes it.
type Capture struct {
	Local bool // Index is a register, not one of that function's upvalues
	Index int
}

// Operand is a register as one instruction sees it.
type Operand struct{ PC, Register int }

// Origin is the variable that an operand was read from, for error messages.
type Origin struct {
	Kind string // local, global, upvalue, field or method
	Name string
}

// Proto is a compiled function.
type Proto struct {
	Code      []Instr
	Protos    []*Proto
	Captures  []Capture
	Origins   map[Operand]Origin
	Params    int
	Registers int
	Vararg    bool
	ArgTable  bool // the register after the parameters gets a table of the extra arguments
}
