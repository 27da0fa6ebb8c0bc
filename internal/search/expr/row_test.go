package expr

import (
	"bytes"
	"testing"
)

func FuzzRow(f *testing.F) {
	whole, _ := Row{{}, Null(), Number(-1.5), String("x").ShownAs(String("[x]")), List([]Value{Map([]Value{String("a"), Number(1)})})}.MarshalBinary()
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Fuzz(func(t *testing.T, data []byte) {
		var row, again Row
		if err := row.UnmarshalBinary(data); err != nil {
			if bytes.Equal(data, whole) {
				t.Fatal(err)
			}
			return
		}
		first, _ := row.MarshalBinary()
		err := again.UnmarshalBinary(first)
		if second, _ := again.MarshalBinary(); err != nil || !bytes.Equal(first, second) || bytes.Equal(data, whole) && !bytes.Equal(first, whole) {
			t.Fatalf("%q came back as %q, %v", first, second, err)
		}
	})
}
