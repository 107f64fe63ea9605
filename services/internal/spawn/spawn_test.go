package spawn

import (
	"strings"
	"testing"
)

func TestAProgramGetsJustWhatItIsGiven(t *testing.T) {
	for _, c := range []struct{ dir, line, want string }{
		{"", "env", "A.B=1\nIFS=x\n"},
		{"/usr", "bin/echo $IFS *", "$IFS *\n"},
		{"/usr", "printenv PWD", "/usr\n"},
		{"", "false", "exit status 1"},
		{"", "/no/program", "cannot run /no/program: no such file or directory"},
		{"/no/dir", "/bin/true", "cannot run /bin/true: chdir /no/dir: no such file or directory"},
		{"", "no-program", `exec: "no-program": executable file not found in $PATH`},
	} {
		words := strings.Fields(c.line)
		env := map[string][]string{"env": {"A.B=1", "IFS=x"}}[c.line]
		cmd := Command(t.Context(), c.dir, env, words[0], words[1:]...)
		got := new(strings.Builder)
		cmd.Stdout = got
		if err := Run(t.Context(), cmd); err != nil {
			got.WriteString(err.Error())
		}
		if got.String() != c.want {
			t.Errorf("%s gave %q, want %q", c.line, got, c.want)
		}
	}
}
