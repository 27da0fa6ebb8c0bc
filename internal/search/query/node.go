// Package query reads the query language, in dialects 1 to 4, into a tree, adds the other forms of
// its words, and prints it for FT.EXPLAIN. It knows schemas but no data. Package index runs the tree.
package query

import (
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/shape"
	"github.com/sorrel-db/sorrel/internal/types/geo"
)

// An Op is what a node asks of a document.
type Op uint8

// The operations. Those from Term to Fuzzy match words of the text fields or, under Tags, tags.
const (
	Term     Op = iota // Text, in its Form
	Prefix             // begins with Text
	Suffix             // ends with Text
	Infix              // contains Text
	Wildcard           // fits the pattern Text
	Fuzzy              // is within Distance edits of Text
	And
	Phrase // its children, adjacent and in order
	Or
	Not
	Optional // matches all, and scores its child
	Tags     // Field has a tag that one of the children matches
	Range    // Field has a number from Low to High
	Radius   // Field has a place in the Circle
	Relates  // Field has a shape with a Relation to the Shape
	Vector
	Missing // the document lacks Field
	All
	Keys // the document is one of Keys
)

// A Form says what a term of the text fields stands for. Other than for a word, it is the term's
// first byte in an index, and one that UTF-8 does not use.
type Form byte

// The forms.
const (
	Word    Form = 0
	Synonym Form = 0xFD // the name of a group
	Sound   Form = 0xFE
	Stem    Form = 0xFF
)

// A Node is a clause of a query. Nil is the query that matches nothing.
type Node struct {
	Op   Op
	Form Form
	// Verbatim keeps a term from being expanded, and Expanded marks one that the query did not spell.
	Verbatim, Expanded bool
	// Phonetic is 1 or -1 if the query asks for or against matching by sound.
	Phonetic int8
	// InOrder and Slop, the number of words that may lie between those of the children or -1, are for And.
	InOrder  bool
	Slop     int
	Weight   float64
	Fields   schema.Mask
	Children []*Node

	Text     string
	Distance int
	Field    *schema.Field
	// A bound is Open if it is not itself in the range.
	Low, High         float64
	LowOpen, HighOpen bool
	Circle            *Circle
	Relation          shape.Relation
	Shape             *shape.Shape
	Vector            *VectorClause
	Keys              [][]byte
}

// A Circle is an area of the earth.
type Circle struct {
	Center geo.Point
	// Radius is in the Unit.
	Radius, Meters float64
	Unit           string
}

// A VectorClause asks for the K nearest vectors or, if it is Ranged, for those within Radius. A
// node with the former is the root of its query, and has the filter, if any, as its child.
type VectorClause struct {
	Ranged bool
	K      int
	Radius float64
	// Blob is the value of the parameter Param.
	Param string
	Blob  []byte
	// Yield is the name under which results have the distance, or "".
	Yield string
	// Options are the others, such as EF_RUNTIME, as the query spells them. They are unchecked.
	Options []Option
}

// An Option is a name and a value.
type Option struct{ Name, Value string }

// New returns a node with no attributes.
func New(op Op, children ...*Node) *Node {
	return &Node{Op: op, Slop: -1, Weight: 1, Fields: schema.Everywhere(), Children: children}
}

// Walk visits a node and then all below it.
func (n *Node) Walk(visit func(*Node)) {
	if n != nil {
		visit(n)
		for _, child := range n.Children {
			child.Walk(visit)
		}
	}
}

// Restrict limits the words of a clause to some fields.
func (n *Node) Restrict(fields schema.Mask) {
	n.Walk(func(n *Node) { n.Fields = n.Fields.And(fields) })
}

// Filtered returns a query that also requires a filter, which does not count for the score.
func Filtered(root, filter *Node) *Node {
	filter.Weight = 0
	switch {
	case root == nil:
	case root.Op != Vector || root.Vector.Ranged:
		return New(And, root, filter)
	case len(root.Children) == 0:
		root.Children = []*Node{filter}
	default:
		root.Children[0] = New(And, root.Children[0], filter)
	}
	return root
}
