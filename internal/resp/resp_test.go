package resp

import (
	"fmt"
	"strings"
	"testing"
)

// parseAll describes the requests in a stream that arrives step bytes at a time.
func parseAll(stream []byte, step int) string {
	var out strings.Builder
	p, start := Parser{MaxBulk: 1000}, 0
	for end := 0; end < len(stream); {
		end = min(end+step, len(stream))
		for {
			args, n, err := p.Next(stream[start:end], nil)
			if err != nil {
				return out.String() + err.Error()
			}
			if n == 0 {
				break
			}
			fmt.Fprintf(&out, "%q", args)
			start += n
		}
	}
	return out.String()
}

var requests = map[string]string{
	"*2\r\n$3\r\nGET\r\n$0\r\n\r\n*0\r\n*-1\r\n": `["GET" ""][][]`,
	"SET a \"b c\"\r\n\r\nPING\n":                `["SET" "a" "b c"][]["PING"]`,
	"*1\r\n$10\r\n0123456789\r\n*1\r\n$3\r\nab":  `["0123456789"]`,
	"*1\r\n$01\r\na\r\n":                         string(errLength),
	"*1\r\n$1001\r\n":                            string(errLength),
	"*1\r\n$-1\r\n":                              string(errLength),
	"*1\r\n:1\r\n":                               "ERR Protocol error: expected '$', got ':'",
	"*1\r\nfoo\r\n":                              "ERR Protocol error: expected '$', got 'f'",
	"*x\r\n":                                     string(errCount),
	"*3000000000\r\n":                            string(errCount),
	"GET \"a\r\n":                                string(errUnbalanced),
}

func TestParser(t *testing.T) {
	for stream, want := range requests {
		if got := parseAll([]byte(stream), len(stream)); got != want {
			t.Errorf("%q gives %s, want %s", stream, got, want)
		}
	}
	for prefix, want := range map[string]Error{"": errInlineTooBig, "*": errCountTooLong, "*1\r\n$": errLengthTooLong} {
		if got := parseAll([]byte(prefix+strings.Repeat("1", 2*MaxLine)), 5000); got != string(want) {
			t.Errorf("an endless line after %q gives %s", prefix, got)
		}
	}
}

func FuzzParser(f *testing.F) {
	for stream := range requests {
		f.Add([]byte(stream), byte(0))
	}
	f.Fuzz(func(t *testing.T, stream []byte, step byte) {
		stream = stream[:min(len(stream), MaxLine)]
		if whole, pieces := parseAll(stream, len(stream)), parseAll(stream, int(step)+1); whole != pieces {
			t.Errorf("whole: %s\nin pieces: %s", whole, pieces)
		}
	})
}

func TestWriter(t *testing.T) {
	for resp3, want := range map[bool]string{
		false: "*20\r\n$3\r\n1.5\r\n$-1\r\n:1\r\n-ERR a  b\r\n$2\r\nhi\r\n",
		true:  "%10\r\n,1.5\r\n_\r\n#t\r\n-ERR a  b\r\n=6\r\ntxt:hi\r\n",
	} {
		w := Writer{RESP3: resp3}
		mark := w.Begin()
		w.Double(1.5)
		w.Null()
		w.Bool(true)
		w.Error("ERR a\r\nb")
		w.Text([]byte("hi"))
		if w.EndMap(mark, 10); string(w.Buf) != want {
			t.Errorf("got %q, want %q", w.Buf, want)
		}
	}
}
