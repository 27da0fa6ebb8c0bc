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

func tlsSettings(*Config) []*setting {
	return []*setting{
		notBuilt("tls-port", "0", integer(new(int), 0, maxPort), "The port for TLS clients; 0 for none."),
		dormant("tls-cert-file", "", text(new(string)), "The server's certificate."),
		dormant("tls-key-file", "", text(new(string)), "The private key of the server's certificate."),
		dormant("tls-key-file-pass", "", text(new(string)), "The passphrase of `tls-key-file`.").with(sensitive),
		dormant("tls-client-cert-file", "", text(new(string)), "The certificate shown when connecting to other servers."),
		dormant("tls-client-key-file", "", text(new(string)), "The private key of `tls-client-cert-file`."),
		dormant("tls-client-key-file-pass", "", text(new(string)), "The passphrase of `tls-client-key-file`.").with(sensitive),
		dormant("tls-ca-cert-file", "", text(new(string)), "A file of the authorities that peers' certificates are checked against."),
		dormant("tls-ca-cert-dir", "", text(new(string)), "A directory of such authorities."),
		dormant("tls-auth-clients", "yes", oneOf(new(string), "no", "yes", "optional"), "Whether a TLS client must show a certificate."),
		dormant("tls-auth-clients-user", "off", oneOf(new(string), "CN", "off"), "The field of a client's certificate that names its ACL user."),
		dormant("tls-replication", "no", boolean(new(bool)), "Makes a replica reach its primary over TLS."),
		dormant("tls-cluster", "no", boolean(new(bool)), "Runs the cluster bus over TLS."),
		dormant("tls-protocols", "", text(new(string)), "The versions of TLS on offer."),
		dormant("tls-ciphers", "", text(new(string)), "The ciphers on offer up to TLS 1.2."),
		dormant("tls-ciphersuites", "", text(new(string)), "The cipher suites on offer in TLS 1.3."),
		dormant("tls-prefer-server-ciphers", "no", boolean(new(bool)), "Picks a cipher by the server's order rather than the client's."),
		dormant("tls-dh-params-file", "", text(new(string)), "Parameters for finite-field Diffie-Hellman."),
		dormant("tls-session-caching", "yes", boolean(new(bool)), "Lets clients resume TLS sessions."),
		dormant("tls-session-cache-size", "20480", integer(new(int), 0, maxInt32), "How many sessions are kept for resuming."),
		dormant("tls-session-cache-timeout", "300", integer(new(int), 0, maxInt32), "Seconds for which a session can be resumed."),
		noEffect("max-new-tls-connections-per-cycle", "1", integer(new(int), 1, 1000), "How many TLS connections one turn of Redis's event loop accepts."),
	}
}
