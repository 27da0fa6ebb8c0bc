package config

func securitySettings(c *Config) []*setting {
	return []*setting{
		works("requirepass", "", text(&c.RequirePass), "The password of the default user; empty for none.").with(sensitive),
		works("protected-mode", "yes", boolean(&c.ProtectedMode), "Refuses clients from other hosts while the default user needs no password."),
		works("enable-debug-command", "no", access(&c.EnableDebugCommand), "Who may run `DEBUG`; `local` means loopback and the Unix socket.").with(immutable),
		works("enable-protected-configs", "no", access(&c.EnableProtectedConfigs), "Who may change a protected setting with `CONFIG SET`.").with(immutable),
		dormant("enable-module-command", "no", access(new(Access)), "Who may load modules with `MODULE`.").with(immutable),
		works("rename-command", "", lineList(&c.Renames, "a command and its new name", 2), "Gives a command another name, or with `\"\"` disables it.").with(directive | sensitive),
		works("user", "", lineList(&c.Users, "a name and rules", 0), "Declares an ACL user and its rules.").with(directive | sensitive),
		works("aclfile", "", text(&c.ACLFile), "The file that holds the ACL users.").with(immutable),
		works("acllog-max-len", "128", integer(&c.ACLLogMaxLen, 0, maxInt), "How many refusals `ACL LOG` keeps."),
		works("acl-pubsub-default", "resetchannels", oneOf(&c.ACLPubSubDefault, "allchannels", "resetchannels"), "Whether a new ACL user may use every channel or none."),
	}
}

func tlsSettings(c *Config) []*setting {
	t := &c.TLS
	return []*setting{
		works("tls-port", "0", integer(&c.TLSPort, 0, maxPort), "The port for TLS clients; 0 for none."),
		works("tls-cert-file", "", reloadedFile(&t.CertFile), "The server's certificate, followed by any intermediate ones; setting it again reloads all TLS files."),
		works("tls-key-file", "", reloadedFile(&t.KeyFile), "The private key of the server's certificate."),
		works("tls-key-file-pass", "", text(&t.KeyPassphrase), "The passphrase of `tls-key-file`.").with(sensitive),
		works("tls-client-cert-file", "", reloadedFile(&t.ClientCertFile), "The certificate shown when connecting to other servers; empty for `tls-cert-file`."),
		works("tls-client-key-file", "", reloadedFile(&t.ClientKeyFile), "The private key of `tls-client-cert-file`."),
		works("tls-client-key-file-pass", "", text(&t.ClientKeyPassphrase), "The passphrase of `tls-client-key-file`.").with(sensitive),
		works("tls-ca-cert-file", "", reloadedFile(&t.CAFile), "A file of the authorities that peers' certificates are checked against."),
		works("tls-ca-cert-dir", "", reloadedFile(&t.CADir), "A directory of such authorities, prepared with `openssl rehash`."),
		works("tls-auth-clients", "yes", oneOf(&t.AuthClients, "no", "yes", "optional"), "Whether a TLS client must show a certificate."),
		works("tls-auth-clients-user", "off", oneOf(&c.TLSUserField, "CN", "off"), "The field of a client's certificate that names its ACL user."),
		works("tls-replication", "no", boolean(&c.TLSReplication), "Makes a replica reach its primary, and a sentinel its servers and peers, over TLS."),
		works("tls-cluster", "no", boolean(&c.Cluster.TLS), "Runs the cluster bus over TLS."),
		works("tls-protocols", "", text(&t.Protocols), "The versions of TLS on offer; empty for `TLSv1.2 TLSv1.3`."),
		works("tls-ciphers", "", text(&t.Ciphers), "The ciphers on offer up to TLS 1.2, as an OpenSSL cipher list."),
		works("tls-ciphersuites", "", text(&t.CipherSuites), "The cipher suites on offer in TLS 1.3; a list that leaves out one of the three usual ones is refused."),
		noEffect("tls-prefer-server-ciphers", "no", boolean(new(bool)), "Picks a cipher by the server's order rather than the client's; Sorrel always picks by strength and by both sides' hardware."),
		noEffect("tls-dh-params-file", "", text(new(string)), "Parameters for finite-field Diffie-Hellman, which Sorrel never offers."),
		works("tls-session-caching", "yes", boolean(&t.SessionCaching), "Lets clients resume TLS sessions."),
		noEffect("tls-session-cache-size", "20480", integer(new(int), 0, maxInt32), "How many sessions are kept for resuming; Sorrel keeps none, as clients hold tickets."),
		works("tls-session-cache-timeout", "300", integer(&t.SessionSeconds, 0, maxInt32), "Seconds for which a session can be resumed; 0 is seven days."),
		noEffect("max-new-tls-connections-per-cycle", "1", integer(new(int), 1, 1000), "How many TLS connections one turn of Redis's event loop accepts."),
	}
}
