package cli

import (
	"io"
	"strings"
	"testing"
)

func runEvalCommand(args ...string) (string, error) {
	var out strings.Builder
	cmd := newEvalCommand()
	cmd.SilenceUsage = true
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.Execute()
	return out.String(), err
}

func TestEvalPrintsClassAdSyntax(t *testing.T) {
	got, err := runEvalCommand("--my", "[n = 4]", "--target", "n = 8", "--", `{-n, TARGET.n, "a", time() > 0, x}`)
	if want := "{-4, 8, \"a\", true, undefined}\n"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEvalJSON(t *testing.T) {
	for expr, want := range map[string]string{
		"0":                   `{"type":"integer","value":0}`,
		"1e3":                 `{"type":"real","value":1000.0}`,
		"-1.0 / 0":            `{"type":"real","value":"real(\"-INF\")"}`,
		"false":               `{"type":"boolean","value":false}`,
		`""`:                  `{"type":"string","value":""}`,
		"{}":                  `{"type":"list","value":[]}`,
		`{{"<"}, x, [a = 1]}`: `{"type":"list","value":[["<"],null,"[a = 1]"]}`,
		"[a = 1]":             `{"type":"classad"}`,
		"x":                   `{"type":"undefined"}`,
		"1 / 0":               `{"type":"error"}`,
	} {
		if got, err := runEvalCommand("--json", "--", expr); err != nil || got != want+"\n" {
			t.Errorf("%s: got %q, %v", expr, got, err)
		}
	}
}

func TestEvalNamesWhatDoesNotParse(t *testing.T) {
	for want, args := range map[string][]string{
		"expression: column 4": {"1 +"},
		"--my: column 6":       {"--my", "[a = ]", "1"},
		"--target: line 1":     {"--target", "a", "1"},
	} {
		if out, err := runEvalCommand(args...); err == nil || !strings.HasPrefix(err.Error(), want) || out != "" {
			t.Errorf("%q: got %q, %v", args, out, err)
		}
	}
}
