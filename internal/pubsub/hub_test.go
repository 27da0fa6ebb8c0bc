package pubsub

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/resp"
)

type testClient struct {
	box            Mailbox
	subscriber     *Subscriber
	mails, backlog int
}

func (c *testClient) Mail()             { c.mails++ }
func (c *testClient) Backlog(bytes int) { c.backlog = bytes }

func newClients(h *Hub, n int) []*testClient {
	clients, spare := make([]*testClient, n), new(Stationery)
	for i := range clients {
		c := new(testClient)
		c.box.Open(c, spare)
		c.box.SetRESP3(i%2 == 1)
		c.subscriber, clients[i] = h.Subscriber(&c.box), c
	}
	return clients
}

// check reports the first broken invariant of a hub that nobody is using.
func (h *Hub) check() error {
	filed := int64(0)
	for _, in := range []*anchors{&h.index.prefixes, &h.index.suffixes, &h.index.inner} {
		for e := range in.entries() {
			n := 0
			for t, previous := e.value.first.Load(), (*topic)(nil); t != nil; t, previous = t.next.Load(), t {
				if n++; t.previous != previous || t.anchor != e.value || h.topics[Pattern].get(t.pattern) != t {
					return fmt.Errorf("pattern %q is misfiled under %q", t.name, e.name)
				}
			}
			if filed += int64(n); n == 0 || n != e.value.count || !slices.Contains(in.upTo(maxAnchorBytes), uint8(len(e.name))) {
				return fmt.Errorf("anchor %q with %d patterns is miscounted", e.name, n)
			}
		}
	}
	if filed != h.Topics(Pattern) {
		return fmt.Errorf("%d of %d patterns are filed", filed, h.Topics(Pattern))
	}
	for kind := range kinds {
		for e := range h.topics[kind].entries() {
			t := e.value
			misplaced := slices.ContainsFunc(t.members, func(m member) bool { return t.members[m.seat.index] != m })
			if misplaced || len(t.members) == 0 || t.size.Load() != int64(len(t.members)) {
				return fmt.Errorf("the members of %q are wrong", t.name)
			}
		}
	}
	return nil
}

type subscription struct {
	client int
	kind   Kind
	name   string
}

func (s subscription) message(channel, payload string) string {
	words := [][]string{{"message"}, {"pmessage", s.name}, {"smessage"}}[s.kind]
	w := resp.Writer{RESP3: s.client%2 == 1}
	w.Push(len(words) + 2)
	for _, word := range append(words, channel, payload) {
		w.BulkString(word)
	}
	return string(w.Buf)
}

func (s subscription) hears(kind Kind, channel string) bool {
	if s.kind == Pattern {
		return kind == Channel && matches([]byte(s.name), []byte(channel))
	}
	return s.kind == kind && s.name == channel
}

func randomName(rng *rand.Rand, pieces ...string) (name string) {
	for range rng.IntN(5) {
		name += pieces[rng.IntN(len(pieces))]
	}
	return name
}

// takeGroup removes the messages of one publish, whose order is free, from the start of mail.
func takeGroup(mail string, group []string) (rest string, ok bool) {
	for len(group) > 0 {
		i := slices.IndexFunc(group, func(m string) bool { return strings.HasPrefix(mail, m) })
		if i < 0 {
			return mail, false
		}
		mail, group = mail[len(group[i]):], slices.Delete(group, i, i+1)
	}
	return mail, true
}

func TestHubAgreesWithAList(t *testing.T) {
	rng, h := rand.New(rand.NewPCG(1, 2)), NewHub()
	clients := newClients(h, 8)
	owed := make([][][]string, len(clients))
	var model []subscription
	var batch Batch
	for step := range 12000 {
		s := subscription{rng.IntN(len(clients)), Kind(rng.IntN(int(kinds))), randomName(rng, "a", "bcde", "*")}
		if s.kind == Pattern {
			s.name = randomName(rng, "a", "bcde", "*", "*", "?", "[a-b]", `\*`, `\`, "[")
		}
		switch action := rng.IntN(10); {
		case action < 3 && step%4000 < 2000:
			if clients[s.client].subscriber.Subscribe(s.kind, []byte(s.name)); !slices.Contains(model, s) {
				model = append(model, s)
			}
		case action < 4 && len(model) > 0:
			i := rng.IntN(len(model))
			clients[model[i].client].subscriber.Unsubscribe(model[i].kind, model[i].name)
			model = slices.Delete(model, i, i+1)
		case action < 9 && s.kind != Pattern:
			payload, groups, want := fmt.Sprint(step, strings.Repeat("x", rng.IntN(400))), make([][]string, len(clients)), int64(0)
			for _, m := range model {
				if m.hears(s.kind, s.name) {
					groups[m.client] = append(groups[m.client], m.message(s.name, payload))
					want++
				}
			}
			for i := range owed {
				owed[i] = append(owed[i], groups[i])
			}
			if got := batch.Publish(h, s.kind, []byte(s.name), []byte(payload)); got != want {
				t.Fatalf("step %d: %q has %d receivers, want %d", step, s.name, got, want)
			}
			batch.Send()
		case action == 9:
			mail, ok := string(clients[s.client].box.Collect(nil)), true
			for i := 0; ok && i < len(owed[s.client]); i++ {
				mail, ok = takeGroup(mail, owed[s.client][i])
			}
			if owed[s.client] = nil; !ok || mail != "" {
				t.Fatalf("step %d: wrong mail from %.100q on", step, mail)
			}
			if err := h.check(); err != nil {
				t.Fatalf("step %d: %v", step, err)
			}
		}
	}
	for _, c := range clients {
		c.subscriber.Clear()
	}
	if left := h.Clients() + h.Topics(Channel) + h.Topics(Pattern) + h.Topics(ShardChannel); left != 0 || h.check() != nil {
		t.Errorf("%d things are left: %v", left, h.check())
	}
}

func TestFewOfManySimilarPatternsAreTested(t *testing.T) {
	for _, form := range []string{"room:%d:*", "*:user:%d", "*:cart:%d:*", "__keyspace@0__:*:%d", "__keyspace@0__:*:cart:%d:*"} {
		h := NewHub()
		c := newClients(h, 1)[0]
		for i := range 10000 {
			c.subscriber.Subscribe(Pattern, fmt.Appendf(nil, form, i))
		}
		channel, tested := []byte(strings.ReplaceAll(fmt.Sprintf(form, 7654), "*", "any")), 0
		for _, a := range h.index.candidates(channel, nil) {
			tested += a.count
		}
		if n := new(Batch).Publish(h, Channel, channel, nil); n != 1 || tested > 50 {
			t.Errorf("%s: %d receivers after testing %d patterns", form, n, tested)
		}
	}
}

func TestNothingLeavesBeforeSendOrAfterReset(t *testing.T) {
	h, batch := NewHub(), new(Batch)
	c := newClients(h, 1)[0]
	c.subscriber.Subscribe(Channel, []byte("a"))
	batch.Publish(h, Channel, []byte("a"), []byte("undone"))
	batch.Reset()
	if batch.Send(); c.box.Size() > 0 {
		t.Error("a dropped message was sent")
	}
	for range 3 {
		batch.Publish(h, Channel, []byte("a"), make([]byte, 40<<10))
	}
	if batch.Send(); c.mails != 1 || c.backlog < 64<<10 {
		t.Errorf("the owner was woken %d times, and told of %d bytes", c.mails, c.backlog)
	}
}

func FuzzPatternIndex(f *testing.F) {
	f.Add("a*[b-d]efgh?i\\*", "axcefghyi*")
	f.Add("*abcd*", "abcdabcd")
	f.Fuzz(func(t *testing.T, pattern, channel string) {
		h, want := NewHub(), int64(0)
		c := newClients(h, 1)[0]
		// Variants of one pattern crowd each other onto all its anchors.
		for i := range 6 * crowded {
			variant := []byte(strings.Replace(pattern, "*", strings.Repeat("*", i+1), 1))
			if h.Subscribers(Pattern, variant) == 0 && matches(variant, []byte(channel)) {
				want++
			}
			c.subscriber.Subscribe(Pattern, variant)
		}
		if got := new(Batch).Publish(h, Channel, []byte(channel), nil); got != want {
			t.Errorf("got %d receivers, want %d", got, want)
		}
	})
}

func BenchmarkPublish(b *testing.B) {
	for _, n := range []int{1, 100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			h, batch, channel, payload := NewHub(), new(Batch), []byte("news"), make([]byte, 32)
			clients := newClients(h, n)
			for _, c := range clients {
				c.subscriber.Subscribe(Channel, channel)
			}
			var out []byte
			for i := 1; b.Loop(); i++ {
				batch.Publish(h, Channel, channel, payload)
				if batch.Send(); i%256 == 0 {
					for _, c := range clients {
						out = c.box.Collect(out[:0])
					}
				}
			}
		})
	}
}
