// Package aggregate runs the pipeline of FT.AGGREGATE and FT.HYBRID: it reads the clauses, takes
// rows from a Source through them, writes the result, and keeps the cursors that page through one.
// It knows nothing of indexes, so rows may as well come from other servers. The commands of
// search call it.
package aggregate

import "github.com/sorrel-db/sorrel/internal/search/expr"

// A Source has the documents that a query has matched, numbered from 0 in the order of the result.
type Source interface {
	// Len is the number that it gives, which need not exceed Plan.MostDocuments, of Total matches.
	Len() int
	Total() int
	// Loader prepares to read some inputs. The pipeline asks for each input as late as it can,
	// and so may come back to a document with another Loader.
	Loader(inputs []Input) (Loader, error)
}

// A Loader stores each of its inputs, missing or not, in that input's slot of a row. It returns
// false for a document that is gone.
type Loader func(document int, row []expr.Value) (bool, error)

// An Input is something about a document that the pipeline needs.
type Input struct {
	Origin Origin
	Name   string
	Slot   int
}

// An Origin says where an input comes from.
type Origin uint8

// The origins. Only the first three have a name.
const (
	// Attribute is an attribute of the schema, or else a field of a hash or a JSON path.
	Attribute Origin = iota
	// Indexed is an Attribute that no LOAD names. It may have the form by which the index sorts it.
	Indexed
	// Yielded is a value that the query has computed, such as the distance of a vector.
	Yielded
	Key
	Score
	// Terms is the list of the query's terms that the document has.
	Terms
	// Whole is a map of all the fields of a hash, or of "$" to a JSON document.
	Whole
)

// The properties under which a pipeline finds Key and Score.
const (
	KeyProperty   = "__key"
	ScoreProperty = "__score"
)

// A Schema tells Compile which properties exist.
type Schema struct {
	// Attribute reports whether the index has an attribute, and whether it is sortable.
	Attribute func(name string) (exists, sortable bool)
	JSON      bool
	// Yields names what the query computes for each document. Every row shows these.
	Yields []string
	// Params gives the values of the command's parameters.
	Params func(name string) (string, bool)
}
