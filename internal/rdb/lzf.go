package rdb

// maxInflation is the best that LZF can do: three bytes stand for 264.
const maxInflation = 88

// inflate returns the size bytes that some LZF data stands for.
func (r *Reader) inflate(packed []byte, size int) []byte {
	if !r.Require(size <= min(len(packed)*maxInflation, maxString), "a compressed string declares an impossible length") {
		return nil
	}
	r.reserve(size)
	end := len(r.scratch) + size
	out := r.scratch[len(r.scratch):end:end]
	r.scratch = r.scratch[:end]
	if !r.Require(inflateInto(out, packed), "damaged compressed string") {
		return nil
	}
	return out
}

// inflateInto reports whether in fills out exactly. The top three bits of a control byte
// are 0 for a run of literals, and otherwise the length of a copy from earlier output.
func inflateInto(out, in []byte) bool {
	at := 0
	for len(in) >= 2 {
		control, n := int(in[0]), int(in[0]>>5)
		if n == 0 {
			if n = control + 1; n >= len(in) || n > len(out)-at {
				return false
			}
			at += copy(out[at:], in[1:1+n])
			in = in[1+n:]
			continue
		}
		if n == 7 && len(in) > 2 {
			n, in = n+int(in[1]), in[1:]
		} else if n == 7 {
			return false
		}
		from, end := at-(control&0x1F)<<8-int(in[1])-1, at+n+2
		if from < 0 || end > len(out) {
			return false
		}
		for at < end { // a copy may overlap its own output
			at += copy(out[at:end], out[from:at])
		}
		in = in[2:]
	}
	return len(in) == 0 && at == len(out)
}
