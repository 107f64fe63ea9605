package command

import (
	"io"
	"strings"
	"testing"
)

func TestAgentTakesItsLastServer(t *testing.T) {
	cmd := newAgentCommand()
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	cmd.SetArgs([]string{"--server", "ftp://first", "--server", "ftp://last", "--token", "t", "--data", t.TempDir()})
	if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), `"ftp://last" is not a server URL`) {
		t.Errorf("got %v", err)
	}
}
