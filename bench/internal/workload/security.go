package workload

// securityWorkloads repeat the commonest work over TLS, and as a user with a few rules.
func securityWorkloads() []Workload {
	signIn := [][]string{
		{"ACL", "SETUSER", "app", "reset", "on", ">bench", "+@all", "-@dangerous", "~session:*", "%R~config:*", "~" + KeyPrefix + "*"},
		{"AUTH", "app", "bench"},
	}
	var all []Workload
	for _, w := range []Workload{
		pipelined("get", Strings(million), Get), pipelined("set", Strings(million), set), pipelined("mget", Strings(million), mget),
	} {
		restricted, encrypted := w, w
		restricted.Group, restricted.Greeting = "acl", signIn
		encrypted.Group, encrypted.TLS = "tls", true
		all = append(all, restricted, encrypted)
	}
	return all
}
