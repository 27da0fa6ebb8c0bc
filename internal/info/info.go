// Package info spells the values of INFO's fields, for the parts of the server that describe themselves.
package info

import (
	"strconv"
	"time"
)

// Writer takes fields.
type Writer func(name, value string)

// Int writes a number.
func (w Writer) Int(name string, n int64) { w(name, strconv.FormatInt(n, 10)) }

// Flag writes 1 or 0.
func (w Writer) Flag(name string, set bool) { w.either(name, set, "1", "0") }

// Status writes ok or err.
func (w Writer) Status(name string, ok bool) { w.either(name, ok, "ok", "err") }

func (w Writer) either(name string, which bool, yes, no string) {
	if which {
		w(name, yes)
	} else {
		w(name, no)
	}
}

// Seconds writes a duration, or -1 unless it is known.
func (w Writer) Seconds(name string, d time.Duration, known bool) {
	if !known {
		d = -time.Second
	}
	w.Int(name, int64(d/time.Second))
}

// Since writes the seconds since a time, or -1 for none.
func (w Writer) Since(name string, t time.Time) { w.Seconds(name, time.Since(t), !t.IsZero()) }
