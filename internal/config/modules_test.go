package config

import (
	"strings"
	"testing"
)

func TestBuiltInModulesAreAccepted(t *testing.T) {
	const lines = "loadmodule /opt/redis-stack/lib/rejson.so\nloadmodule ./librejson.dylib\n" +
		"loadmodule modules/redisbloom.so\nLOADMODULE redistimeseries.Linux-x86_64.1.12.2.so\n"
	if _, err := Load([]string{"-"}, strings.NewReader(lines)); err != nil {
		t.Error(err)
	}
}

func TestModuleArgumentsAreSettings(t *testing.T) {
	var first, second int
	l := &loader{table: &table{byName: map[string]*setting{}}}
	l.table.add(works("bf-initial-size", "1", integer(&first, 0, 99), ""))
	l.table.add(works("cf-max-expansions", "1", integer(&second, 0, 99), ""))
	err := l.loadModule(position{}, "redisbloom.so", []string{"INITIAL_SIZE", "7", "cf_max_expansions", "8"})
	if err != nil || first != 7 || second != 8 {
		t.Errorf("got %d, %d, %v", first, second, err)
	}
	wantError(t, l.loadModule(position{}, "redisbloom.so", []string{"INITIAL_SIZE"}), "the value is missing")
	wantError(t, l.loadModule(position{}, "rejson.so", []string{"INITIAL_SIZE", "7"}), `no argument "INITIAL_SIZE"`)
}
