package cluster_test

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/certs"
	"github.com/sorrel-db/sorrel/test/clustertest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestSecretDefaultsToMasterAuth(t *testing.T) {
	c, member, _ := start(t, 1, "--masterauth", "one")
	stranger := c.Lone("--cluster-secret", "two")
	_, busPort, _ := net.SplitHostPort(member.BusAddr)
	stranger.AwaitReply("CLUSTER MEET "+strings.Replace(member.Addr, ":", " ", 1)+" "+busPort, "cluster-secret")
	member.Expect("CLUSTER INFO", "cluster_known_nodes:1")
	stranger.Expect("CONFIG SET cluster-secret one masterauth three", "OK")
	stranger.Meet(member)
}

func TestTLSClientsAreSentToTLSPorts(t *testing.T) {
	dir := t.TempDir()
	ca, err := certs.New(dir, "ca", nil)
	if err != nil {
		t.Fatal(err)
	}
	own, err := certs.New(dir, "node", ca)
	if err != nil {
		t.Fatal(err)
	}
	c, first, second := start(t, 2, "--bind", "127.0.0.1", "--tls-cluster", "yes", "--tls-auth-clients", "no",
		"--tls-cert-file", own.CertFile, "--tls-key-file", own.KeyFile, "--tls-ca-cert-file", ca.CertFile)
	port := sorreltest.FreePort(t)
	first.Expect("CONFIG SET tls-port "+port, "OK")
	second.Expect("CONFIG SET cluster-announce-tls-port 4321", "OK")
	first.AwaitReply("CLUSTER SHARDS", `"tls-port", :4321,`)
	conn, err := tls.Dial("tcp", "127.0.0.1:"+port, ca.Client())
	if err != nil {
		t.Fatal(err)
	}
	sorreltest.Adopt(t, conn).Expect("GET a", "^-MOVED "+slotA+" 127.0.0.1:4321$")
	first.Expect("GET a", redirect("MOVED", slotA, c.Owner("a")))
}

func TestWholeClusterRestarts(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Shards: 2, Args: []string{"--appendonly", "yes"}})
	first, second, id := c.Nodes[0], c.Nodes[1], c.Nodes[0].ID
	first.Expect("SET b 1", "OK")
	second.Import(slotB + " " + slotB)
	first.Stop()
	second.Stop()
	first.Start()
	second.Start()
	c.Settle()
	first.Expect("CLUSTER MYID", id)
	first.Expect("GET b", "^-MOVED")
	second.Expect("GET b", `"1"`)
}
