package differential

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// Soon moves a step's deadlines from the year 2100 into the next seconds. It may drop the last
// command, which is often one that takes a relative deadline away again.
func Soon(step []Command, now time.Time, rng *rand.Rand) (commands [][]string) {
	const distant = "410244480"
	if len(step) > 1 && step[0].Args[0] != "MULTI" && rng.IntN(2) == 0 {
		step = step[:len(step)-1]
	}
	for _, command := range step {
		// A setting can change an encoding that strings show, and is no part of the files.
		if name := strings.ToUpper(command.Args[0]); name == "CONFIG" || strings.HasSuffix(name, "SUBSCRIBE") {
			continue
		}
		for i, arg := range command.Args {
			if rest, ok := strings.CutPrefix(arg, distant); ok {
				command.Args[i] = strconv.FormatInt((now.Unix()+5)/10, 10) + rest
			}
		}
		commands = append(commands, command.Args)
	}
	return commands
}
