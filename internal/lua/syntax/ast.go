// Package syntax parses Lua 5.1 source into a tree in which every name is
// resolved to a local, an upvalue or a global. Only the Lua compiler and
// machine call it.
package syntax

// Expr is an expression. A Line in one is where a failure of it is reported.
type Expr interface{ expr() }

// Stmt is a statement.
type Stmt interface{ stmt() }

type isExpr struct{}

func (isExpr) expr() {}

type isStmt struct{}

func (isStmt) stmt() {}

// Variable is one declaration of a local.
type Variable struct {
	Name     string
	Captured bool // an inner function refers to it
}

// ConstKind is the type of a Const.
type ConstKind uint8

// The types of constants.
const (
	Nil ConstKind = iota
	False
	True
	Number
	String
)

// Operator is a unary or binary operator.
type Operator uint8

// The operators. The compiler relies on the order of Add to Pow.
const (
	Add Operator = iota
	Sub
	Mul
	Div
	Mod
	Pow
	Concat
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
	And
	Or
	Neg
	Not
	Len
)

// The expressions.
type (
	// Const is a literal, or arithmetic on literals.
	Const struct {
		isExpr
		Kind ConstKind
		Num  float64
		Str  string
	}
	// Local names a variable of the function itself.
	Local struct {
		isExpr
		Var *Variable
	}
	// Upvalue names the function's Upvalues[Index].
	Upvalue struct {
		isExpr
		Index int
		Name  string
	}
	// Global names a field of the function's environment.
	Global struct {
		isExpr
		Name string
		Line int
	}
	// Vararg is "...".
	Vararg struct{ isExpr }
	// Paren cuts a call or "..." to one value.
	Paren struct {
		isExpr
		X Expr
	}
	// Index is Object[Key].
	Index struct {
		isExpr
		Object, Key Expr
		Line        int
	}
	// Call is Callee(Args) or Callee:Method(Args). It is a statement too.
	Call struct {
		isExpr
		isStmt
		Callee Expr
		Method string
		Args   []Expr
		Line   int
	}
	// Unary is Op X.
	Unary struct {
		isExpr
		Op   Operator
		X    Expr
		Line int
	}
	// Binary is X Op Y.
	Binary struct {
		isExpr
		Op   Operator
		X, Y Expr
		Line int
	}
	// Table is a table constructor.
	Table struct {
		isExpr
		Fields []Field
	}
	// Function is a function body, or a whole chunk.
	Function struct {
		isExpr
		Params   []*Variable
		Vararg   bool
		Arg      *Variable // the implicit local "arg" of a vararg function
		UsesDots bool      // "arg" is nil in a function that uses "..."
		Upvalues []*Variable
		Body     []Stmt
		Line     int
	}
)

// Field is one item of a table constructor. Key is nil for a list item.
type Field struct {
	Key, Value Expr
	Line       int
}

// Clause is one "if" or "elseif" with its block.
type Clause struct {
	Cond Expr
	Body []Stmt
}

// The statements.
type (
	// Declare is "local Vars = Values". With Recursive, the one value sees the variable.
	Declare struct {
		isStmt
		Vars      []*Variable
		Values    []Expr
		Recursive bool
	}
	// Assign is "Targets = Values".
	Assign struct {
		isStmt
		Targets, Values []Expr
		Line            int
	}
	// Do is a block.
	Do struct {
		isStmt
		Body []Stmt
	}
	// If is a chain of conditions.
	If struct {
		isStmt
		Clauses []Clause
		Else    []Stmt
	}
	// While tests before each round.
	While struct {
		isStmt
		Clause
		Line int
	}
	// Repeat tests after each round, in the scope of its body.
	Repeat struct {
		isStmt
		Clause
		Line int
	}
	// For is a loop over numbers, where Values are start, limit and step, or over an iterator.
	For struct {
		isStmt
		Numeric bool
		DoLine  int
		Vars    []*Variable
		Values  []Expr
		Body    []Stmt
		Line    int
	}
	// Return leaves the function.
	Return struct {
		isStmt
		Values []Expr
	}
	// Break leaves the innermost loop.
	Break struct{ isStmt }
)
