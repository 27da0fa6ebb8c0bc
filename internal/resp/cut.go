package resp

// Cut takes one value off the front of replies that a Writer of this process has written, and so
// checks nothing. The replies of other servers are for package remote.
//
// kind is the value's first byte. text is a string's bytes, and otherwise the rest of the line. n is
// an integer, a string's length or an aggregate's count, and -1 for RESP2's nulls; for other kinds it
// means nothing. An aggregate's elements are at the front of rest.
func Cut[T string | []byte](replies T) (kind byte, n int64, text, rest T) {
	end, sign := 1, int64(1)
	if replies[end] == '-' {
		end, sign = 2, -1
	}
	for ; replies[end] != '\r'; end++ {
		n = n*10 + int64(replies[end]-'0')
	}
	kind, n, text, rest = replies[0], sign*n, replies[1:end], replies[end+len("\r\n"):]
	if (kind == '$' || kind == '=') && n >= 0 {
		return kind, n, rest[:n], rest[int(n)+len("\r\n"):]
	}
	return kind, n, text, rest
}
