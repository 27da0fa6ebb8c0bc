package control

import (
	"cmp"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

const maxVoters = 5

// candidate is a member that votes, or that answers and so could.
type candidate struct {
	id      raft.ServerID
	machine string
	voter   bool
	leader  bool
	// lost says that it has not answered for long.
	lost bool
}

// chooseVoters returns an odd number of voters, as evenly spread over machines as can be. A voter
// keeps its place unless another does better. One that is lost keeps it for want of others, since
// it may come back.
func chooseVoters(candidates []candidate) []candidate {
	count := min(maxVoters, len(candidates))
	chosen := pick(candidates, count-(1-count%2))
	if fewer := chosen[:max(0, len(chosen)-2)]; !outlivesAnyMachine(chosen) && outlivesAnyMachine(fewer) {
		return fewer
	}
	return chosen
}

// pick returns the best candidates in order, so that any first few are the best few.
func pick(candidates []candidate, count int) (chosen []candidate) {
	rest, seats := slices.Clone(candidates), map[string]int{}
	for len(chosen) < count {
		best := slices.MinFunc(rest, func(a, b candidate) int {
			return cmp.Or(first(!a.lost, !b.lost), cmp.Compare(seats[a.machine], seats[b.machine]),
				first(a.leader, b.leader), first(a.voter, b.voter), cmp.Compare(a.id, b.id))
		})
		chosen, rest = append(chosen, best), slices.DeleteFunc(rest, func(c candidate) bool { return c == best })
		seats[best.machine]++
	}
	return chosen
}

// sitting is a server that has a vote now.
type sitting struct {
	id raft.ServerID
	// stays says that it is among the chosen, and member that the layout has its seat.
	stays, member bool
	answers       bool
	silence       time.Duration
}

// nextToGo returns the voter that gives up its vote next, if any may. Raft counts by a new set of
// voters at once, so a set whose majority does not answer can neither commit nor be taken back.
// The silent therefore go first, and then the seats of no member, which may stop at any moment.
func nextToGo(voters []sitting) (id raft.ServerID, found bool) {
	answering := 0
	for _, v := range voters {
		if v.answers {
			answering++
		}
	}
	needed := answering-1 <= (len(voters)-1)/2
	spare := slices.DeleteFunc(slices.Clone(voters), func(v sitting) bool { return v.stays || v.answers && needed })
	if len(spare) == 0 {
		return "", false
	}
	return slices.MinFunc(spare, func(a, b sitting) int {
		return cmp.Or(first(!a.answers, !b.answers), first(!a.member, !b.member), cmp.Compare(b.silence, a.silence))
	}).id, true
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func outlivesAnyMachine(voters []candidate) bool {
	seats := map[string]int{}
	for _, voter := range voters {
		if seats[voter.machine]++; seats[voter.machine] > len(voters)/2 {
			return false
		}
	}
	return len(voters) > 0
}
