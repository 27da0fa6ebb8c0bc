package console

import (
	"context"
	"encoding/json"
	"net/http"
)

// listens reports whether the command's replies go on until the connection ends.
func (cmd command) listens() bool {
	name := cmd.name(1)
	return name == "subscribe" || name == "psubscribe" || name == "ssubscribe" || name == "monitor"
}

// listen sends what a subscription or MONITOR brings, one value a line, until either side
// stops. A browser that falls behind meets the server's limits on output, as any client does.
func (c *Console) listen(w http.ResponseWriter, r *http.Request, s *session) error {
	cmd, err := decode[command](w, r, maxRequestBytes)
	if err != nil {
		return err
	} else if !cmd.listens() {
		return failure{http.StatusBadRequest, "Only a subscription or MONITOR can be listened to."}
	}
	l, err := c.open(r, s, "")
	if err != nil {
		return err
	}
	defer s.links.drop(l)
	defer context.AfterFunc(r.Context(), func() { _ = l.conn.Close() })()
	l.conn.Send(cmd.strings()...)
	if err := l.conn.Flush(); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	for out := json.NewEncoder(w); ; {
		reply, err := l.conn.Receive()
		if err != nil || !c.holds(s) {
			allowTransfer(w) // for the end of the response
			return nil
		}
		allowTransfer(w)
		if out.Encode(convert(reply, new(replyLimits()))) != nil || reply.IsError() {
			return nil
		}
		if l.conn.Reader().Buffered() == 0 && http.NewResponseController(w).Flush() != nil {
			return nil
		}
	}
}
