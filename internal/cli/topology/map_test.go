package topology

import (
	"slices"
	"testing"
)

const sample = `b ::1:7002@17002,name master,fail? - 0 0 2 connected 100-16382
c 10.0.0.3:7003@17003 slave b 0 0 2 connected
d 10.0.0.4:7004@17004 handshake - 0 0 0 connected
a :7001@17001 myself,master - 0 0 1 connected 0-98 99 [5->-b]
`

func TestParse(t *testing.T) {
	m, err := Parse(sample, "asked:7001")
	if err != nil || len(m) != 3 {
		t.Fatal(m, err)
	}
	a, b := m[0], m[1]
	if a.Addr != "asked:7001" || a.Slots.String() != "0-99" || len(a.Open) != 1 || a.Down || b.Addr != "[::1]:7002" || !b.Down ||
		b.BusPort != "17002" || !slices.Equal(m.ReplicasOf(b), m[2:]) || m.Unowned().String() != "16383" {
		t.Errorf("%+v %+v %+v", a, b, m[2])
	}
	for _, text := range []string{"16384", "5-4", "-1", "1-", "x"} {
		if set, err := ParseSlots(text); err == nil {
			t.Errorf("%s gives %v", text, set)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		m, _ := Parse(text, "h:1")
		for _, n := range m {
			if again, err := ParseSlots(n.Slots.String()); err != nil || !slices.Equal(again, n.Slots) {
				t.Errorf("%v reads back as %v, %v", n.Slots, again, err)
			}
		}
	})
}
