package main

import (
	"crypto/tls"
	"strconv"

	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/test/certs"
)

// serveTLS has a running server open a TLS port, and returns how to reach it.
func (b *bench) serveTLS(server *process.Server) (port int, client *tls.Config, err error) {
	id, err := certs.New(b.dir, "server", nil)
	if err != nil {
		return 0, nil, err
	}
	if port, err = process.FreePort(); err != nil {
		return 0, nil, err
	}
	_, err = server.Do("CONFIG", "SET", "tls-cert-file", id.CertFile, "tls-key-file", id.KeyFile,
		"tls-auth-clients", "no", "tls-port", strconv.Itoa(port))
	client = id.Client()
	client.DynamicRecordSizingDisabled = true
	return port, client, err
}
