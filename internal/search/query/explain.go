package query

import (
	"fmt"
	"math"
	"strings"

	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/shape"
)

// Explain prints a tree as FT.EXPLAIN shows it.
func Explain(root *Node, d *schema.Definition) string {
	if root == nil {
		return "<empty>\n"
	}
	p := printer{schema: d}
	p.node(root, "")
	return p.String()
}

// Mark returns what FT.EXPLAIN puts before a term of this form.
func (f Form) Mark() string { return map[Form]string{Stem: "+", Sound: "<", Synonym: "~"}[f] }

type printer struct {
	strings.Builder
	schema *schema.Definition
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

func (p *printer) node(n *Node, indent string) {
	p.printf("%s", indent)
	if n.Op <= Optional {
		p.fields(n.Fields)
	}
	if opening := p.head(n); opening != "" {
		p.printf("%s{\n", opening)
		for _, child := range n.Children {
			p.node(child, indent+"  ")
		}
		p.printf("%s}", indent)
	}
	if n.Op == Vector {
		p.vector(n)
	}
	p.attributes(n)
	p.printf("\n")
}

// fields names those to which a clause is limited, unless that is all of them.
func (p *printer) fields(mask schema.Mask) {
	if mask == schema.Everywhere() {
		return
	}
	var names []string
	for _, f := range p.schema.Fields {
		if f.Mask.Meets(mask) {
			names = append(names, f.Name)
		}
	}
	if len(names) == 0 {
		names = []string{"NULL"}
	}
	p.printf("@%s:", strings.Join(names, "|"))
}

// head prints a leaf, or returns what opens the list of a node's children.
func (p *printer) head(n *Node) (opening string) {
	switch n.Op {
	case Term:
		if p.printf("%s%s", n.Form.Mark(), n.Text); n.Text == "" {
			p.printf(`""`)
		} else if n.Expanded {
			p.printf("(expanded)")
		}
	case Prefix, Suffix, Infix, Wildcard, Fuzzy:
		p.printf([...]string{Prefix: "PREFIX{%s*}", Suffix: "SUFFIX{*%s}", Infix: "INFIX{*%s*}", Wildcard: "WILDCARD{%s}", Fuzzy: "FUZZY{%s}"}[n.Op], n.Text)
	case And, Phrase, Or, Not, Optional:
		return [...]string{And: "INTERSECT ", Phrase: "EXACT ", Or: "UNION ", Not: "NOT", Optional: "OPTIONAL"}[n.Op]
	case Tags:
		return "TAG:@" + nameOf(n.Field) + " "
	case Range:
		less := map[bool]string{false: "<=", true: "<"}
		p.printf("NUMERIC {%s %s @%s %s %s}", decimal(n.Low), less[n.LowOpen], nameOf(n.Field), less[n.HighOpen], decimal(n.High))
	case Radius:
		p.printf("GEO %s:{%f,%f --> %f %s}", nameOf(n.Field), n.Circle.Center.Longitude, n.Circle.Center.Latitude, n.Circle.Radius, n.Circle.Unit)
	case Relates:
		p.printf("GEOSHAPE{%d %s}", map[shape.Relation]int{shape.Contains: 1, shape.Within: 2, shape.Disjoint: 3, shape.Intersects: 4}[n.Relation], n.Text)
	case Missing:
		p.printf("ISMISSING{%s}", n.Field.Name)
	case All:
		p.printf("<WILDCARD>")
	case Keys:
		p.printf("IDS {%q}", n.Keys)
	case Vector:
		if len(n.Children) > 0 {
			return "VECTOR "
		}
	}
	return ""
}

func nameOf(f *schema.Field) string {
	if f == nil {
		return "NULL"
	}
	return f.Name
}

func decimal(f float64) string {
	if math.IsInf(f, 0) {
		return strings.TrimPrefix(strings.ToLower(fmt.Sprint(f)), "+")
	}
	return fmt.Sprintf("%f", f)
}

func (p *printer) vector(n *Node) {
	v := n.Vector
	if len(n.Children) > 0 {
		p.printf(" => {")
	} else {
		p.printf("VECTOR {")
	}
	if v.Ranged {
		p.printf("Vectors that are within %g distance radius from", v.Radius)
	} else {
		p.printf("K=%d nearest vectors to", v.K)
	}
	p.printf(" `$%s` in vector index associated with field @%s", v.Param, n.Field.Name)
	for _, option := range v.Options {
		p.printf(", %s = %s", option.Name, option.Value)
	}
	if v.Yield != "" {
		p.printf(", yields distance as `%s`", v.Yield)
	}
	p.printf("}")
}

func (p *printer) attributes(n *Node) {
	if n.Weight == 1 && n.Slop < 0 && !n.InOrder {
		return
	}
	if p.printf(" => {"); n.Weight != 1 {
		p.printf(" $weight: %g;", n.Weight)
	}
	if n.Slop >= 0 {
		p.printf(" $slop: %d;", n.Slop)
	}
	if n.InOrder || n.Slop >= 0 {
		p.printf(" $inorder: %t;", n.InOrder)
	}
	p.printf(" }")
}
