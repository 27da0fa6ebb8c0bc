// Command bench races Sorrel against Redis and Valkey and prints Markdown tables
// of ratios. README.md in this directory describes the method. It runs on Linux.
package main

import (
	"fmt"
	"os"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
