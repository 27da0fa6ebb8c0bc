package hll

// Union holds the highest rank of each register among some sketches. The zero Union
// is that of none.
type Union struct {
	Ranks [numRegisters]uint8
	// Portable forgoes vector instructions.
	Portable bool

	anyDense bool
}

func (u *Union) vectors() bool { return HasVectors() && !u.Portable }

// Add takes in a sketch. After an error the union is useless.
func (u *Union) Add(s []byte) error {
	if !IsDense(s) {
		return eachRun(s, func(first int, r run) {
			for i := first; i < first+r.length; i++ {
				u.Ranks[i] = max(u.Ranks[i], r.rank)
			}
		})
	}
	u.anyDense = true
	if p := (*packed)(s[headerSize:]); u.vectors() {
		mergeVectors(&u.Ranks, p)
	} else {
		mergePortable(&u.Ranks, p)
	}
	return nil
}

// Estimate returns the number of distinct elements that the sketches have likely seen.
func (u *Union) Estimate() int64 {
	h := u.histogram()
	return h.estimate()
}

// writeDense makes s a dense sketch of the union, with the rest of a given header.
func (u *Union) writeDense(s []byte, header [headerSize]byte) {
	header[encodingAt] = denseEncoding
	copy(s, header[:])
	if p := (*packed)(s[headerSize:]); u.vectors() {
		packVectors(p, &u.Ranks)
	} else {
		packPortable(p, &u.Ranks)
	}
}
