package stress

import (
	"slices"
	"strings"
)

// term is a part of a command's Syntax: a word, or else a choice among sequences.
type term struct {
	word     string
	choices  [][]term
	optional bool
	repeats  bool
}

func parseSyntax(syntax string) []term {
	tokens := strings.Fields(strings.NewReplacer("[", " [ ", "]", " ] ", "<", " < ", ">", " > ").Replace(syntax))
	return []term{parseChoice(&tokens)}
}

func parseChoice(tokens *[]string) term {
	t := term{choices: make([][]term, 1)}
	for len(*tokens) > 0 {
		token, last := (*tokens)[0], &t.choices[len(t.choices)-1]
		switch *tokens = (*tokens)[1:]; token {
		case "]", ">":
			t.optional = token == "]"
			return t
		case "[", "<":
			*last = append(*last, parseChoice(tokens))
		case "|":
			t.choices = append(t.choices, nil)
		case "...":
			t.repeats = true
		default:
			*last = append(*last, term{word: token})
		}
	}
	return t
}

// listWidth returns the number of arguments in each item of the list that a term is or begins, or 0.
func (t term) listWidth() int {
	if t.repeats {
		return len(t.choices[0])
	}
	if t.optional && len(t.choices) == 1 && len(t.choices[0]) == 2 && t.choices[0][0].isValue() {
		return t.choices[0][1].listWidth()
	}
	return 0
}

func (t term) isValue() bool { return t.word != "" && t.word[0] >= 'a' && t.word[0] <= 'z' }

// countedList returns how many terms after the first make up a list that the first one counts,
// and the arguments for each unit of the count.
func countedList(terms []term) (length, width int) {
	if !slices.Contains([]string{"count", "nargs", "numkeys", "numfields", "numids"}, terms[0].word) {
		return 0, 0
	}
	for i, t := range terms[1:] {
		if width = t.listWidth(); width > 0 {
			if terms[0].word == "nargs" {
				width = 1
			}
			return i + 1, width
		}
		if !t.isValue() {
			break
		}
	}
	return 0, 0
}
