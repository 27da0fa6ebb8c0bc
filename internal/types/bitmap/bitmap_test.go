package bitmap

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomBitmap has long runs of equal bytes as well as noise, at any alignment.
func randomBitmap(rng *rand.Rand, n int) []byte {
	b := make([]byte, n+32)[rng.IntN(32):][:n]
	fill, noise := byte(-rng.IntN(2)), 1<<rng.IntN(10)
	for i := range b {
		if b[i] = fill; rng.IntN(noise) == 0 {
			b[i] = byte(rng.Uint32())
		}
	}
	return b
}

func TestCountAndFind(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		b := randomBitmap(rng, 1+rng.IntN(1<<rng.IntN(12)))
		first := rng.Int64N(int64(8 * len(b)))
		last := first + rng.Int64N(int64(8*len(b))-first)
		count, zero, one := int64(0), int64(-1), int64(-1)
		for i := last; i >= first; i-- {
			if Get(b, i) {
				count, one = count+1, i
			} else {
				zero = i
			}
		}
		got := [...]int64{Count(b, first, last), Find(b, false, first, last), Find(b, true, first, last)}
		if want := [...]int64{count, zero, one}; got != want {
			t.Fatalf("%x from %d to %d: got %d, want %d", b, first, last, got, want)
		}
	}
}

func TestVectorsMatchWords(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	for _, n := range []int{1, 127, 128, 129, 255, 256, 1000, 4096, 2<<20 + 200} {
		a, b := randomBitmap(rng, n), randomBitmap(rng, n)
		if got, want := Count(a, 0, int64(8*n-1)), countWords(a); got != want {
			t.Errorf("%d bytes: counted %d, want %d", n, got, want)
		}
		for g := and; g <= nand; g++ {
			got, want := make([]byte, n+64), make([]byte, n+64)
			g.apply(got[:n], a, b)
			g.applyWords(want[:n], a, b)
			if !bytes.Equal(got, want) {
				t.Errorf("gate %d differs on %d bytes", g, n)
			}
		}
	}
}

func TestCombine(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	for round := range 400 {
		op, size := Op(round%8), 0
		sources := make([][]byte, 1+rng.IntN(5))
		if op == Not {
			sources = sources[:1]
		}
		for i := range sources {
			sources[i] = randomBitmap(rng, rng.IntN(1<<rng.IntN(15)))
			size = max(size, len(sources[i]))
		}
		dst := randomBitmap(rng, size)
		Combine(op, dst, slices.Clone(sources))
		for i := range int64(8 * size) {
			n, first := 0, Get(sources[0], i)
			for _, source := range sources {
				if Get(source, i) {
					n++
				}
			}
			want := [...]bool{
				And: n == len(sources), Or: n > 0, Xor: n%2 == 1, Not: !first,
				Diff: first && n == 1, Diff1: !first && n > 0, AndOr: first && n > 1, One: n == 1,
			}[op]
			if Get(dst, i) != want {
				t.Fatalf("round %d: operation %d is wrong at bit %d", round, op, i)
			}
		}
	}
}

func TestFields(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	for range 30000 {
		f := Field{Offset: rng.Int64N(40), Width: uint8(1 + rng.IntN(64))}
		f.Signed = f.Width == 64 || rng.IntN(2) == 0
		b := randomBitmap(rng, 16)
		old, increment, overflow := f.Get(b), int64(rng.Uint64())>>rng.IntN(64), Overflow(rng.IntN(3))

		low, high := f.limits()
		sum := new(big.Int).Add(big.NewInt(old), big.NewInt(increment))
		fits := sum.IsInt64() && low <= sum.Int64() && sum.Int64() <= high
		want := old + increment
		if !fits && overflow == Saturate {
			if want = low; sum.Sign() > 0 {
				want = high
			}
		}
		got, ok := f.Add(old, increment, overflow)
		if ok != (fits || overflow != Fail) {
			t.Fatalf("%+v: %d + %d with overflow %d: ok = %v", f, old, increment, overflow, ok)
		}
		if !ok {
			continue
		}
		changed := slices.Clone(b)
		off, n := f.Span()
		f.Put(changed[off:off+n], got)
		for i := range int64(8 * len(b)) {
			bit := Get(b, i)
			if shift := f.Offset + int64(f.Width) - 1 - i; i >= f.Offset && shift >= 0 {
				bit = want>>shift&1 != 0
			}
			if Get(changed, i) != bit || f.Get(changed) != got {
				t.Fatalf("%+v: %d + %d with overflow %d turns %x into %x", f, old, increment, overflow, b, changed)
			}
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	for _, n := range []int{100, 10 << 10, 1 << 20} {
		x, y, dst := bytes.Repeat([]byte{5}, n), bytes.Repeat([]byte{6}, n), make([]byte, n)
		run := func(name string, f func()) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.SetBytes(int64(n))
				for b.Loop() {
					f()
				}
			})
		}
		run("count", func() { Count(x, 0, int64(8*n-1)) })
		run("xor", func() { Combine(Xor, dst, [][]byte{x, y}) })
		run("one", func() { Combine(One, dst, [][]byte{x, y, x}) })
	}
}
