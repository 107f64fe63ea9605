package datadir

import "testing"

func TestDefault(t *testing.T) {
	for _, c := range []struct{ data, state, home, want string }{
		{"/data", "/state", "/home/alice", "/data"},
		{"", "/state", "/home/alice", "/state/roost"},
		{"", "", "/home/alice", "/home/alice/.local/state/roost"},
		{"", "", "", ""},
	} {
		t.Setenv("ROOST_DATA", c.data)
		t.Setenv("XDG_STATE_HOME", c.state)
		t.Setenv("HOME", c.home)
		if got, err := Default(); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
