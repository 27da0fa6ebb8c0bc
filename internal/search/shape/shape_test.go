package shape

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func relations(t *testing.T, system System, a, b string) string {
	t.Helper()
	s, err := Parse(a, system)
	other, otherErr := Parse(b, system)
	if err != nil || otherErr != nil {
		t.Fatal(a, err, b, otherErr)
	}
	var held []string
	for r := Within; r <= Disjoint; r++ {
		if s.Is(r, other) {
			held = append(held, r.String()[:1])
		}
	}
	return strings.Join(held, "")
}

func TestRelations(t *testing.T) {
	const (
		ring    = "POLYGON((0 0, 0 10, 10 10, 10 0), (4 4, 4 6, 6 6, 6 4, 4 4))"
		north   = "polygon((-40 40, 40 40, 40 60, -40 60, -40 40))"
		pacific = "POLYGON((170 -10, -170 -10, -170 10, 170 10, 170 -10))"
	)
	for _, c := range []struct {
		system     System
		a, b, want string
	}{
		{Flat, "POINT(1 1)", ring, "WI"}, {Flat, "POINT(5 5)", ring, "D"}, {Flat, "POINT(0 5)", ring, "I"},
		{Flat, ring, ring, "WCI"}, {Flat, "POINT(1 1)", "POINT (1 1)", "WCI"}, {Flat, "POLYGON((3 3,3 7,7 7,7 3))", ring, "I"},
		{Flat, "POINT(0 42)", north, "WI"}, {Spherical, "POINT(0 42)", north, "D"}, {Spherical, "POINT(0 64)", north, "WI"},
		{Spherical, "POINT(-175 0)", pacific, "WI"}, {Spherical, pacific, "POINT(175 0)", "CI"}, {Spherical, "POINT(0 0)", pacific, "D"},
		{Spherical, "POLYGON((-179 0,179 0,179 1))", pacific, "WI"}, {Spherical, "POINT(80 1)", "POLYGON((0 0,90 0,0 90))", "WI"},
	} {
		if got := relations(t, c.system, c.a, c.b); got != c.want {
			t.Errorf("%s to %s in system %d: got %s, want %s", c.a, c.b, c.system, got, c.want)
		}
	}
}

func TestRectanglesAgainstTheirBoxes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() (Box, string) {
		x, y := float64(rng.IntN(3)), float64(rng.IntN(3))
		b := Box{x, y, x + 1 + float64(rng.IntN(3)), y + 1 + float64(rng.IntN(3))}
		return b, fmt.Sprintf("POLYGON((%[1]g %[2]g,%[3]g %[2]g,%[3]g %[4]g,%[1]g %[4]g))", b.MinX, b.MinY, b.MaxX, b.MaxY)
	}
	for range 200 {
		a, textA := random()
		b, textB := random()
		got := relations(t, Flat, textA, textB)
		for letter, want := range map[string]bool{"W": b.Covers(a), "C": a.Covers(b), "I": a.Overlaps(b), "D": !a.Overlaps(b)} {
			if strings.Contains(got, letter) != want {
				t.Fatalf("%s to %s: got %s", textA, textB, got)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, wkt := range []string{
		"", "POINT", "POINT EMPTY", "POINT Z (1 2 3)", "POINT(1 2) x", "POINT(181 0)", "LINESTRING(0 0,1 1)", "POLYGON((0 0,1 1))",
		"POLYGON((0 0,1 1,1 0,0 1,0 0))", "POLYGON((0 80,120 80,-120 80))", "POLYGON(EMPTY)", strings.Repeat("GEOMETRYCOLLECTION(", 1000),
	} {
		if _, err := Parse(wkt, Spherical); err == nil {
			t.Errorf("%.40s is accepted", wkt)
		}
	}
}

func TestOnlyTangledOutlinesAreRefused(t *testing.T) {
	for reach, want := range map[int]error{1: nil, 10_000: errTangled} {
		var saw strings.Builder
		for i := range 1100 {
			fmt.Fprintf(&saw, "%d 0,%d %d,", 2*i, 2*i+reach, reach)
		}
		if _, err := Parse("POLYGON(("+saw.String()+"2200 0,2200 -1,0 -1))", Flat); !errors.Is(err, want) {
			t.Errorf("teeth of %d: got %v, want %v", reach, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("POLYGON((0 0, 0 1, 1 1, 1 0), (.4 .4, .4 .6, .6 .6))", true)
	f.Add("POINT(180 -90)", false)
	f.Fuzz(func(t *testing.T, wkt string, flat bool) {
		system := Spherical
		if flat {
			system = Flat
		}
		if s, err := Parse(wkt, system); err == nil && s.Is(Disjoint, s) {
			t.Fatalf("%s is disjoint from itself", wkt)
		}
	})
}
