package server_test

import (
	"net"
	"regexp"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
)

func TestRefusalInTheImageNamesItsVariables(t *testing.T) {
	s := launch(t, server.Options{Image: &server.Image{}}, "--port", "0")
	// The addresses are only labels: nothing is sent to them.
	_, err := s.Dial(&net.TCPAddr{IP: net.IPv4(192, 0, 2, 7)}, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)})
	if err == nil || !regexp.MustCompile(`^DENIED .*REDIS_PASSWORD .*ALLOW_EMPTY_PASSWORD=yes`).MatchString(err.Error()) {
		t.Fatalf("got %v", err)
	}
}
