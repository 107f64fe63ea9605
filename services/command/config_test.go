package command

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func runConfigCommand(t *testing.T, text string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("f", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var out, errOut strings.Builder
	cmd := newConfigCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(&out)
	cmd.SetErr(&errOut)
	cmd.SetArgs(append(args, "--config", "f"))
	err = cmd.ExecuteContext(t.Context())
	return out.String(), errOut.String(), err
}

func TestConfigGet(t *testing.T) {
	const text = "A = 1\nB = $(A) > 0 && x"
	if out, errOut, err := runConfigCommand(t, text, "get", "b"); out != "1 > 0 && x\n" || errOut != "" || err != nil {
		t.Errorf("got %q, %q, %v", out, errOut, err)
	}
	if out, _, err := runConfigCommand(t, text, "get", "B", "--json"); out != `{"name":"B","value":"1 > 0 && x"}`+"\n" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
	if out, _, err := runConfigCommand(t, text, "get", "C"); out != "" || err == nil || err.Error() != "C is not defined" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestConfigCheck(t *testing.T) {
	const text = "# two slots\nNUM_CPUS = 4\nMEMORY = 1000\nNUM_SLOTS = 2\nNUM_SLOT = 1\nx_LIMIT = 3"
	out, errOut, err := runConfigCommand(t, text, "check")
	if strings.Count(out, "Static  2     500 ") != 2 || !strings.Contains(errOut, "f:5: NUM_SLOT has no effect") || err != nil {
		t.Errorf("got %q, %q, %v", out, errOut, err)
	}

	out, _, err = runConfigCommand(t, text, "check", "--json")
	var report configReport
	if err != nil || json.Unmarshal([]byte(out), &report) != nil || report.Pool.Limits["x"] != 3 || len(report.Host.Slots) != 2 {
		t.Errorf("got %q, %v", out, err)
	}

	out, _, err = runConfigCommand(t, "use FEATURE : StaticSlots(1, 3, gpus=1, disk=1G)", "check", "--cpus=9", "--memory=300", "--gpus=3")
	if strings.Count(out, "Static  3     100        1") != 3 || err != nil {
		t.Errorf("got %q, %v", out, err)
	}

	for _, bad := range []string{"x_LIMIT = many", "START = ("} {
		if _, _, err := runConfigCommand(t, bad, "check"); err == nil || !strings.HasPrefix(err.Error(), "f:1: ") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
