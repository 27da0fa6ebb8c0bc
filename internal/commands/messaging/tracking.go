package messaging

import (
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pubsub/tracking"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errTwoRedirects = resp.Error("ERR A client can only redirect to a single other client")
	errNoTarget     = resp.Error("ERR The client ID you want redirect to does not exist")
	errPrefixAlone  = resp.Error("ERR PREFIX option requires BCAST mode to be enabled")
	errOptBroadcast = resp.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	errBothOpts     = resp.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")

	beforeDisabling    = " before disabling tracking for this client, and then re-enabling it with a different mode."
	errSwitchBroadcast = resp.Error("ERR You can't switch BCAST mode on/off" + beforeDisabling)
	errSwitchOpt       = resp.Error("ERR You can't switch OPTIN/OPTOUT mode" + beforeDisabling)

	errCachingAlone = resp.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	errCachingYes   = resp.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	errCachingNo    = resp.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
)

type trackingRequest struct {
	tracking.Options
	target   *engine.Session
	prefixes []string
}

func clientTracking(c *engine.Call) error {
	r, err := parseTracking(c)
	switch {
	case err != nil:
		return err
	case engine.Is(c.Args[2], "OFF"):
		c.StopTracking()
	case !engine.Is(c.Args[2], "ON"):
		return engine.ErrSyntax
	default:
		if err := r.check(c.Session().Tracker()); err != nil {
			return err
		}
		if r.Broadcast && r.prefixes == nil {
			r.prefixes = []string{""}
		}
		c.Track(r.Options, r.target).AddPrefixes(r.prefixes)
	}
	c.Reply.OK()
	return nil
}

func parseTracking(c *engine.Call) (trackingRequest, error) {
	r, p := trackingRequest{target: c.Session()}, c.Parse(3)
	for p.More() {
		switch {
		case p.Option("REDIRECT"):
			p.Require(r.Redirect == 0, errTwoRedirects)
			r.Redirect = p.Int()
			r.target = c.Engine().Session(r.Redirect)
			p.Require(r.target != nil, errNoTarget)
		case p.Option("PREFIX"):
			r.prefixes = append(r.prefixes, string(p.Bytes()))
		case p.Word("BCAST"):
			r.Broadcast = true
		case p.Word("OPTIN"):
			r.OptIn = true
		case p.Word("OPTOUT"):
			r.OptOut = true
		case p.Word("NOLOOP"):
			r.NoLoop = true
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	return r, p.Err()
}

// check compares the request with itself and with what the client, if not nil, has asked before.
func (r *trackingRequest) check(client *tracking.Client) error {
	switch old := client.State(); {
	case len(r.prefixes) > 0 && !r.Broadcast:
		return errPrefixAlone
	case old.On && old.Broadcast != r.Broadcast:
		return errSwitchBroadcast
	case r.Broadcast && (r.OptIn || r.OptOut):
		return errOptBroadcast
	case r.OptIn && r.OptOut:
		return errBothOpts
	case r.OptIn && old.OptOut || r.OptOut && old.OptIn:
		return errSwitchOpt
	}
	const overlap = "Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap."
	sorted := slices.Sorted(slices.Values(r.prefixes))
	for i, prefix := range r.prefixes {
		at, _ := slices.BinarySearch(client.Prefixes(), prefix)
		if other, ok := overlapping(prefix, client.Prefixes(), at-1, at); ok {
			return resp.Errorf(overlap, prefix, "an existing", other)
		}
		at, _ = slices.BinarySearch(sorted, prefix)
		if other, ok := overlapping(prefix, sorted, at-1, at+1); ok {
			if later := slices.IndexFunc(r.prefixes[i+1:], func(p string) bool { return overlaps(p, prefix) }); later >= 0 {
				other = r.prefixes[i+1+later]
			}
			return resp.Errorf(overlap, prefix, "another provided", other)
		}
	}
	return nil
}

// overlapping looks at a prefix's two neighbours in a sorted list. If any two of the list
// overlap, then some neighbours do.
func overlapping(prefix string, sorted []string, before, after int) (string, bool) {
	for _, i := range []int{before, after} {
		if i >= 0 && i < len(sorted) && overlaps(prefix, sorted[i]) {
			return sorted[i], true
		}
	}
	return "", false
}

func overlaps(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

func clientCaching(c *engine.Call) error {
	client := c.Session().Tracker()
	yes, no := engine.Is(c.Args[2], "YES"), engine.Is(c.Args[2], "NO")
	switch state := client.State(); {
	case !state.On:
		return errCachingAlone
	case yes && !state.OptIn:
		return errCachingYes
	case no && !state.OptOut:
		return errCachingNo
	case !yes && !no:
		return engine.ErrSyntax
	}
	client.Marked = true
	c.Reply.OK()
	return nil
}

func clientGetRedir(c *engine.Call) error {
	c.Reply.Int(c.Session().Tracker().State().RedirectID())
	return nil
}

func clientTrackingInfo(c *engine.Call) error {
	client := c.Session().Tracker()
	state, r := client.State(), &c.Reply
	marked := state.On && client.Marked
	r.Map(3)
	r.BulkString("flags")
	mark, n := r.Begin(), 0
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"off", !state.On}, {"on", state.On}, {"bcast", state.Broadcast},
		{"optin", state.OptIn}, {"caching-yes", state.OptIn && marked},
		{"optout", state.OptOut}, {"caching-no", state.OptOut && marked},
		{"noloop", state.NoLoop}, {"broken_redirect", state.Broken},
	} {
		if flag.set {
			r.BulkString(flag.name)
			n++
		}
	}
	r.EndSet(mark, n)
	r.BulkString("redirect")
	r.Int(state.RedirectID())
	r.BulkString("prefixes")
	r.Array(len(client.Prefixes()))
	for _, prefix := range client.Prefixes() {
		r.BulkString(prefix)
	}
	return nil
}
