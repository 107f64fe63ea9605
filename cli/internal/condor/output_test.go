package condor

import (
	"strings"
	"testing"
)

func TestFormats(t *testing.T) {
	inDir(t, "ads", "\uFEFFClusterId = 1\r\nProcId = 0\r\nOwner = \"al\"\r\nTwice = ClusterId * 2\r\nDir = \"a\\b\"\r\n")
	for flags, want := range map[string]string{
		`-af:l Owner Twice`:                      "Owner = al Twice = 2\n",
		`--autof:tV Owner Dir`:                   "\"al\"\t\"a\\b\"\n",
		`-af:r {1,{},"{,"}[0] [a=f(x[1],2)].a`:   "{ 1,{  },\"{,\" }[0] [ a = f(x[1],2) ].a\n",
		`-af:r Twice Missing`:                    "ClusterId * 2 undefined\n",
		`-f %5.1f%% Twice -f x%s Missing`:        "  2.0%",
		`-json -at twice`:                        "[\n{\n  \"Twice\": \"\\/Expr(ClusterId * 2)\\/\"\n}\n]\n",
		`-const 'Twice > 2' -af Owner`:           "",
		`al 7.1 -const 'Twice == 2' -af:j Owner`: "1.0 al\n",
	} {
		if got, stderr, _ := run(t, "condor_q -jobads ads "+flags); got != want || stderr != "" {
			t.Errorf("%s printed %q %q, want %q", flags, got, stderr, want)
		}
	}
	for _, flags := range []string{"-af", "-af:z Owner", "-f %d%d Owner", "-const 1+", "-attributes Twice -af Owner", "-long:yaml", "-wide:x", "-limit -1", "-name x", "1.2.3"} {
		if _, stderr, status := run(t, "condor_q -jobads ads "+flags); status != 1 || stderr == "" {
			t.Errorf("%s ended with %d and %q", flags, status, stderr)
		}
	}
}

func TestUsersTextCannotSteerATerminal(t *testing.T) {
	inDir(t, "ads", strings.ReplaceAll("ClusterId = 1\nJobStatus = 5\nOwner = @\nCmd = @\nJobBatchName = @\nHoldReason = @\n", "@", "\"\x1b[2J\u009b\""))
	for _, flags := range []string{"", "-nobatch", "-hold", "-long", "-json", "-af Cmd", "-af:r Cmd", "-format %s Cmd"} {
		if got, _, _ := run(t, "condor_q -jobads ads "+flags); !strings.Contains(got, "[2J") || strings.ContainsAny(got, "\x1b\u009b") {
			t.Errorf("%s printed %q", flags, got)
		}
	}
}
