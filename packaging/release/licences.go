package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// libraryLicences returns the licences and notices of Go and of each module that a target links.
func libraryLicences(t target) ([]byte, error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\n{{end}}{{end}}"
	listed, err := goTool(t.env(), "list", "-deps", "-pgo=off", "-f", format, program)
	if err != nil {
		return nil, err
	}
	root, err := goTool(nil, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	var all []byte
	for _, line := range slices.Compact(slices.Sorted(strings.Lines("Go\t" + root + listed))) {
		name, dir, found := strings.Cut(strings.TrimSpace(line), "\t")
		if !found {
			continue
		}
		text, err := licencesIn(dir)
		if err != nil {
			return nil, err
		}
		all = fmt.Appendf(all, "======== %s\n\n%s", name, text)
	}
	return all, nil
}

func licencesIn(dir string) (all []byte, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	isLicence := regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|notice|patents)`)
	for _, entry := range entries {
		if !entry.IsDir() && isLicence.MatchString(entry.Name()) {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			all = append(append(all, text...), '\n')
		}
	}
	if all == nil {
		return nil, fmt.Errorf("%s has no licence file", dir)
	}
	return all, nil
}
