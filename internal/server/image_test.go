package server_test

import (
	"net"
	"regexp"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/server"
)

func TestImageAnswersOutsidersWithItsVariables(t *testing.T) {
	settings, err := config.Load([]string{"--dir", t.TempDir(), "--save", "", "--port", "0"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := server.Start(settings, server.Options{Image: &server.Image{}, Embedded: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if bind := settings.BindAddresses(settings.Current()); bind[0] != "*" {
		t.Errorf("a port would be opened on %q", bind)
	}
	// The addresses are only labels: nothing is sent to them.
	_, err = s.Dial(&net.TCPAddr{IP: net.IPv4(192, 0, 2, 7)}, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)})
	if err == nil || !regexp.MustCompile(`^DENIED .*REDIS_PASSWORD .*ALLOW_EMPTY_PASSWORD=yes`).MatchString(err.Error()) {
		t.Fatalf("got %v", err)
	}
}
