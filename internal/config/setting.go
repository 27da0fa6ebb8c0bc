package config

import (
	"fmt"
	"slices"
	"strings"
)

// status says what the server does with a setting.
type status int

const (
	statusWorks    status = iota
	statusNoEffect        // tunes Redis's internals; validated and stored
	statusDormant         // a parameter of a feature that is not built; validated and stored
	statusNotBuilt        // asks for such a feature, unless it has a harmless value
)

type trait uint8

const (
	immutable  trait = 1 << iota // CONFIG SET refuses it
	protected                    // CONFIG SET needs enable-protected-configs
	sensitive                    // its value stays out of messages and logs
	hidden                       // CONFIG GET shows it only by its exact name
	cumulative                   // each line of a file adds to it, and "" clears it
	directive                    // only files and flags know it, CONFIG does not
)

// A setting is one declaration, bound to the variable that holds its value.
type setting struct {
	value
	name    string
	aliases []string
	initial string
	meaning string
	status  status
	traits  trait
	// harmless lists the values, besides the default, that ask for nothing of a
	// setting that is not built.
	harmless []string

	given  bool
	origin position // the last line that set it
}

func works(name, initial string, v value, meaning string) *setting {
	return &setting{value: v, name: name, initial: initial, meaning: meaning}
}

func noEffect(name, initial string, v value, meaning string) *setting {
	return works(name, initial, v, meaning).withStatus(statusNoEffect)
}

func dormant(name, initial string, v value, meaning string) *setting {
	return works(name, initial, v, meaning).withStatus(statusDormant)
}

func notBuilt(name, initial string, v value, meaning string) *setting {
	return works(name, initial, v, meaning).withStatus(statusNotBuilt)
}

func (s *setting) withStatus(st status) *setting      { s.status = st; return s }
func (s *setting) with(traits trait) *setting         { s.traits |= traits; return s }
func (s *setting) alias(names ...string) *setting     { s.aliases = names; return s }
func (s *setting) allowing(values ...string) *setting { s.harmless = values; return s }

func (s *setting) is(t trait) bool { return s.traits&t != 0 }

func (s *setting) names() []string { return append([]string{s.name}, s.aliases...) }

// acceptedValues lists what a setting that is not built may hold.
func (s *setting) acceptedValues() []string { return append([]string{s.initial}, s.harmless...) }

// checkBuilt refuses a value that asks for a feature the server lacks.
func (s *setting) checkBuilt() error {
	if s.status != statusNotBuilt || slices.Contains(s.acceptedValues(), s.format()) {
		return nil
	}
	if s.is(directive) {
		return fmt.Errorf("this version of Sorrel does not support '%s'; remove it", s.name)
	}
	return fmt.Errorf(`this version of Sorrel supports '%s' only as "%s"`, s.name, strings.Join(s.acceptedValues(), `" or "`))
}
