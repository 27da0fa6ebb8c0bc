package hll

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

// SelfTest checks, with random data, that the ways to read and write registers agree on
// this processor and that estimates are as close as theory says. It overwrites the
// value of r.
func SelfTest(r *record.Record, rng *rand.Rand) error {
	for range 20 {
		if err := testRegisters(rng); err != nil {
			return err
		}
	}
	return testEstimates(r, rng.Uint64())
}

func testRegisters(rng *rand.Rand) error {
	var want [numRegisters]uint8
	var sketch, rewritten [denseSize]byte
	for _, index := range rng.Perm(numRegisters) {
		want[index] = uint8(rng.IntN(rankMask + 1))
		setDenseRank(sketch[:], index, rankMask)
		setDenseRank(sketch[:], index, want[index])
	}
	var counts histogram
	for index, rank := range &want {
		counts[rank]++
		if got := denseRank(sketch[:], index); got != rank {
			return fmt.Errorf("register %d holds %d instead of %d", index, got, rank)
		}
	}
	for _, portable := range []bool{false, true} {
		u := Union{Portable: portable}
		if err := u.Add(sketch[:]); err != nil {
			return err
		}
		if u.writeDense(rewritten[:], [headerSize]byte{}); u.Ranks != want || rewritten != sketch {
			return errors.New("registers change when they are unpacked and packed")
		}
		if u.histogram() != counts {
			return errors.New("registers are miscounted")
		}
	}
	return nil
}

func testEstimates(r *record.Record, seed uint64) error {
	// Six standard errors, and two elements for small counts, where one collision is much.
	tolerance := 6 * 1.04 / math.Sqrt(numRegisters)
	str.Set(r, []byte(Empty))
	var plain Union
	var draft []byte
	element := [][]byte{make([]byte, 8)}
	for n, checkAt := int64(1), int64(1); n <= 1_000_000; n++ {
		binary.LittleEndian.PutUint64(element[0], seed+uint64(n))
		index, rank := place(element[0])
		plain.Ranks[index] = max(plain.Ranks[index], rank)
		e := Editor{Record: r, MaxSparse: 3000, Draft: &draft}
		if _, err := e.Add(element); err != nil {
			return err
		}
		if n < checkAt {
			continue
		}
		checkAt *= 10
		got, err := Refresh(r)
		switch {
		case err != nil:
			return err
		case got != plain.Estimate():
			return fmt.Errorf("the encodings disagree at %d elements", n)
		case math.Abs(float64(got-n)) > tolerance*float64(n)+2:
			return fmt.Errorf("%d elements are estimated as %d", n, got)
		}
	}
	return nil
}
