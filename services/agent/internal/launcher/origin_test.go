package launcher

import (
	"net/netip"
	"strings"
	"testing"
)

func parseAll[T any](text string, parse func(string) T) (all []T) {
	for word := range strings.FieldsSeq(text) {
		all = append(all, parse(word))
	}
	return all
}

func TestChoose(t *testing.T) {
	for name, c := range map[string]struct{ theirs, resolved, own, want string }{
		"what the name resolves to": {"10.0.0.1 10.1.0.1", "10.1.0.1", "10.0.0.2/24", "10.1.0.1"},
		"a name that misleads":      {"192.0.2.1 10.0.0.1", "127.0.1.1", "10.0.0.2/24", "10.0.0.1"},
		"Docker's bridge on both":   {"172.17.0.1 10.0.0.1", "", "172.17.0.1/16 10.9.0.2/24", "10.0.0.1"},
		"the same machine":          {"10.0.0.1 172.17.0.1", "", "10.0.0.1/24 172.17.0.1/16", "10.0.0.1"},
	} {
		got := choose(parseAll(c.theirs, netip.MustParseAddr), parseAll(c.resolved, netip.MustParseAddr), parseAll(c.own, netip.MustParsePrefix))
		if got.String() != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestReaddress(t *testing.T) {
	origin := Origin{Hostname: "localhost", Addresses: []netip.Addr{netip.MustParseAddr("198.51.100.7")}}
	for line, want := range map[string]string{
		"proxy --control-port localhost:4000 --pgid 0": "proxy --control-port 198.51.100.7:4000 --pgid 0",
		// The user chose this one, with -iface.
		"proxy --control-port 10.1.0.1:4000": "proxy --control-port 10.1.0.1:4000",
		"echo localhost:4000":                "echo localhost:4000",
	} {
		if got := string(origin.readdress(t.Context(), []byte(line))); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}
