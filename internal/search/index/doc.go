// Package index holds the documents of one search index and runs queries on them. It knows neither
// keys' locks nor RESP. The search family calls it.
//
// The documents lie in segments of at most 65,536, in the order in which they came, so that a number
// within a segment has 16 bits and a set of them fits the processor's first cache. A segment has a few
// long arrays without pointers: a dictionary of terms with their postings, and a column for each value.
//
// Only the last segment, the tail, takes documents, and only by appending. A change of a document
// marks it dead and adds it anew. In the background, [Store.Tidy] merges neighbouring segments into
// one that is packed, sorted and without the dead.
//
// Since nothing is overwritten, a query takes a view, which is the lengths of the tail's arrays and
// the sets of live documents, and then runs with no lock. A writer copies a set that a view has
// before it changes it.
package index
