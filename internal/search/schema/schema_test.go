package schema

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

func parse(args string) (*Definition, error) { return Parse(bytes.Split([]byte(args), []byte(" "))) }

var refusals = map[string]string{
	"ON JSON PREFIX 1 a FILTER @x>1 STOPWORDS 1 b SCHEMA $.x AS x TAG SEPARATOR ; SORTABLE $.y TEXT WEIGHT 2": "<nil>",
	"PREFIX 9 a":                          "Bad arguments for PREFIX: " + protocol.Absent,
	"NOHL":                                "No schema found",
	"SCHEMA":                              "Fields arguments are missing",
	"SCHEMA a":                            "Field `a` does not have a type",
	"SCHEMA a TEXT a TAG":                 "Duplicate field in schema - a",
	"SCHEMA a NUMBER":                     "Invalid field type for field `a`",
	"SCORE 2 SCHEMA a TEXT":               "Invalid score",
	"SCHEMA a TAG SEPARATOR ab":           "Tag separator must be a single character. Got `ab`",
	"SCHEMA v VECTOR HNSW 2 DIM 0":        "Bad arguments for vector similarity HNSW index `DIM`: " + protocol.OutOfBounds,
	"SCHEMA v VECTOR FLAT 4 DIM 2 M 4":    "Bad arguments for algorithm FLAT: M",
	"SCHEMA v VECTOR FLAT 2 TYPE FLOAT32": "Missing mandatory parameter: cannot create FLAT index without specifying DIM argument",
}

func TestRefusals(t *testing.T) {
	for args, want := range refusals {
		if _, err := parse(args); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v", args, err)
		}
	}
}

// FuzzParse checks that the arguments which a snapshot keeps give the same fields again.
func FuzzParse(f *testing.F) {
	for args := range refusals {
		f.Add(args, "SORTABLE TAG")
		f.Add(args, "$.z AS z GEOSHAPE FLAT")
	}
	f.Fuzz(func(t *testing.T, args, more string) {
		d, err := parse(args)
		if err == nil {
			d, err = d.WithFields(bytes.Split([]byte(more), []byte(" ")))
		}
		if err != nil {
			return
		}
		again, err := Parse(d.Args)
		if err != nil {
			t.Fatal(err)
		}
		for i, f := range d.Fields {
			if g := again.Fields[i]; f.Name != g.Name || f.Kind != g.Kind || f.Mask != g.Mask || f.Sortable != g.Sortable {
				t.Errorf("%+v is read back as %+v", f, g)
			}
		}
	})
}
