package text

import (
	"bytes"
	"strings"
)

// maxSounds is the length of a Double Metaphone key.
const maxSounds = 4

// Phonetic appends to dst the primary Double Metaphone key of a term: up to four capitals, with
// "0" for the sound of "th". Terms that sound alike share a key. One without Latin letters has none.
func Phonetic(dst, term []byte) []byte {
	start := len(dst)
	origin := uint8(western)
	if bytes.ContainsAny(term, "wk") || bytes.Contains(term, []byte("cz")) {
		origin = slavic
	}
	if bytes.HasPrefix(term, []byte("sch")) {
		origin |= germanic
	}
	for i := 0; i < len(term) && len(dst)-start < maxSounds; {
		width := 1
		if letter := term[i] - 'a'; letter < 26 {
			for _, rule := range soundRules[letter] {
				if rule.origin&origin == rule.origin && rule.fits(term, i) {
					dst, width = append(dst, rule.sound...), rule.width
					break
				}
			}
		}
		i += width
	}
	return dst[:min(len(dst), start+maxSounds)]
}

// What a word's spelling suggests of its origin. Some rules hold for one origin only.
const (
	western = 1 << iota
	slavic
	germanic
)

// A soundRule gives the sound of the next width letters in some surroundings.
type soundRule struct {
	behind, ahead []letterSet // each begins next to the point of reading
	sound         string
	width         int
	origin        uint8
}

// A letterSet has a bit for each letter, for any other byte, and for what lies outside the word.
type letterSet uint32

const (
	otherByte letterSet = 1 << (26 + iota)
	outside
)

func letterAt(term []byte, i int) letterSet {
	switch {
	case i < 0 || i >= len(term):
		return outside
	case term[i]-'a' < 26:
		return 1 << (term[i] - 'a')
	}
	return otherByte
}

func (r *soundRule) fits(term []byte, i int) bool {
	for n, set := range r.ahead {
		if set&letterAt(term, i+n) == 0 {
			return false
		}
	}
	for n, set := range r.behind {
		if set&letterAt(term, i-1-n) == 0 {
			return false
		}
	}
	return true
}

// soundTable lists, for each sound, the spellings that have it; the first that fits counts.
// Angle brackets hold the letters that are read, with their surroundings outside. "#" is the edge
// of the word, "V" a vowel, "C" no vowel, "." anything within the word, and square brackets are a
// choice or, with "^", all else. "W:", "S:" and "G:" ask for a western, Slavic or Germanic word.
// The sound "-" is silence, as is a letter that nothing fits.
const soundTable = `
-  #<[gkp]>n #<w>r #<p>s
S  #<x>
A  #<V>
P  <bb> <b>
K  Ca<ch>[^ie] [bm]a<ch>er <ch>ia .<ch>ae
X  #<ch>ore
K  #<ch>arac #<ch>aris #<ch>or #<ch>ym #<ch>em G:<ch> or<ch>es ar<ch>it or<ch>id <ch>[ts]
K  [aoue#]<ch>[lrnmbhfvw#] #mc<ch> #m<ch> #m<cc>[^ei] #m<c>c wi<c>z
X  <ch> <cci>a
S  #<ca>esar <cz> <c[iey]>
K  <cc>hu
KS #a<cc[ieh]> u<cce>[es]
X  <cc[ieh]>
K  <c[ckgq]> <c>
J  <dg[iey]>
TK <dg>
T  <d[td]> <d>
F  <ff> <f> <vv> <v> <ph>
J  #<gh>i
K  C<gh> #<gh>
-  [bhd].<gh> [bhd]..<gh> [bh]...<gh>
F  [cglrt].u<gh>
-  i<gh>
K  <gh>
KN S:<gn> #V<gn> <gn>ey
N  <gn>
KL W:<gl>i
K  #<gy> #<ge>[spblyir] #<gi>[blne] G:<g[eiy]> G:[ao]<gg>i <ge>t
J  #[drm]an<ge>r [ei]<ge>r [eiro]<gy>
K  <ge>r <gy>
J  <g[ei]> [ao]<gg>i
K  <gg> <g>
H  [aeiouy#]<hV> #<j>ose#
J  <j>ose #<jj> #<j> <j># [^skl]<jj> [^skl]<j>[^ltksnmbz]
-  <jj>
K  <kk> <k> <qq> <q>
L  <ll> <l>
M  u<mb># u<mb>er <mm> <m>
N  <nn> <n>
P  <p[pb]> <p>
R  m[ea]ie<r>
-  W:ie<r>#
R  <rr> <r> <wr>
-  [iy]<s>l [ao]i<s>#
S  <sh>eim <sh>oek <sh>ol[mz] <si[oa]> <sc[iey]>
X  #<s>ugar <sh> <sch>e[rn]
SK <sch>oo <sch>uy <sch>e[dm]
X  <sch>
SK <sc.> <sc>
S  <s[sz]> <s>
X  <tio>n <tia> <tch>
T  <th>[oa]m G:<th> G:<tt>h
0  <th> <tt>h
T  <t[td]> <t>
ATS #<wi[ct]z>
A  #<w>[aeiouyh]
-  G:<w>
TS <wi[ct]z>
-  [ao]u<x>#
KS <x[cx]> <x>
J  <zh>
S  <zz> <z>
`

// soundRules is soundTable by the first letter that a rule reads.
var soundRules = func() (rules [26][]soundRule) {
	for line := range strings.Lines(strings.TrimSpace(soundTable)) {
		fields := strings.Fields(line)
		for _, spelling := range fields[1:] {
			rule := parseSpelling(spelling)
			rule.sound = strings.Trim(fields[0], "-")
			for letter := range rules {
				if rule.ahead[0]&(1<<letter) != 0 {
					rules[letter] = append(rules[letter], rule)
				}
			}
		}
	}
	return rules
}()

func parseSpelling(spelling string) (rule soundRule) {
	if origin, rest, ok := strings.Cut(spelling, ":"); ok {
		rule.origin, spelling = 1<<strings.Index("WSG", origin), rest
	}
	behind, rest, _ := strings.Cut(spelling, "<")
	read, ahead, _ := strings.Cut(rest, ">")
	for _, set := range parseSets(behind) {
		rule.behind = append([]letterSet{set}, rule.behind...)
	}
	rule.ahead, rule.width = parseSets(read+ahead), len(parseSets(read))
	return rule
}

func parseSets(pattern string) (sets []letterSet) {
	for pattern != "" {
		choice, rest := pattern[:1], pattern[1:]
		if choice == "[" {
			choice, rest, _ = strings.Cut(rest, "]")
		}
		sets, pattern = append(sets, parseChoice(choice)), rest
	}
	return sets
}

func parseChoice(choice string) (set letterSet) {
	switch {
	case choice == ".":
		return ^outside
	case choice == "V":
		return parseChoice("aeiouy")
	case choice == "C":
		return parseChoice("^aeiouy#")
	case choice[0] == '^':
		return ^parseChoice(choice[1:])
	}
	for _, letter := range []byte(choice) {
		if letter == '#' {
			set |= outside
		} else {
			set |= 1 << (letter - 'a')
		}
	}
	return set
}
