package search

import "github.com/sorrel-db/sorrel/internal/resp"

// A replyRecord writes a map whose size is not known beforehand.
type replyRecord struct {
	w     *resp.Writer
	mark  resp.Mark
	pairs int
}

func beginRecord(w *resp.Writer) *replyRecord { return &replyRecord{w: w, mark: w.Begin()} }

// key begins a pair, and returns the writer for its value.
func (r *replyRecord) key(name string) *resp.Writer {
	r.pairs++
	r.w.Status(name)
	return r.w
}

func (r *replyRecord) word(name, value string)           { r.key(name).Status(value) }
func (r *replyRecord) count(name string, n int64)        { r.key(name).Int(n) }
func (r *replyRecord) number(name string, value float64) { r.key(name).Double(value) }
func (r *replyRecord) end()                              { r.w.EndMap(r.mark, r.pairs) }

func writeStrings(w *resp.Writer, all []string) {
	w.Array(len(all))
	for _, s := range all {
		w.BulkString(s)
	}
}
