package config

// TLS is the settings of which the server makes its side of a TLS connection.
type TLS struct {
	CertFile, KeyFile, CAFile, CADir File
	ClientCertFile, ClientKeyFile    File
	ClientKeyPassphrase              string
	KeyPassphrase                    string
	AuthClients                      string // "yes", "no" or "optional"
	Protocols, Ciphers, CipherSuites string
	SessionCaching                   bool
	SessionSeconds                   int
}

// File is a path that is read again whenever it is set. Two values differ if it has been
// set in between, even to the same path.
type File struct {
	Path   string
	serial int
}

func reloadedFile(field *File) value {
	return newValue(field, "text", func(f File) string { return f.Path }, func(path string) (File, error) {
		return File{path, field.serial + 1}, nil
	})
}
