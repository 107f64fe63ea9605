package submitfile

import (
	"testing"

	"github.com/roost-sched/roost/internal/need"
)

func TestCommands(t *testing.T) {
	need.Program(t, "seq")
	need.Program(t, "yes")
	files := map[string]string{"list.sh": "#!/bin/sh\necho \"arguments = $1 $WHO\"", "fail.sh": "#!/bin/sh\necho a; echo broken >&2; exit 3"}
	check(t, []example{
		{text: "arguments = $(Item) / queue from seq 7 8 |", jobs: withArguments("7", "8")},
		{text: "include : ./list.sh 'a b' |", files: files, opts: Options{Environ: []string{"WHO=alice"}}, jobs: withArguments("a|b|alice")},
		{text: "include command : list.sh x;y", files: files, jobs: withArguments("x;y")},
		{text: "queue from ./fail.sh |", files: files, err: "job.sub:2: cannot read the items from ./fail.sh |: exit status 3: broken"},
		{text: "queue from yes |", err: "larger than the limit of 64 MiB"},
		{text: "queue from |", err: "the command is empty"},
	})
}

func TestConfined(t *testing.T) {
	outside := t.TempDir()
	writeFiles(t, outside, map[string]string{"rows": "a = 1"})
	opts, files := Options{Confined: true}, map[string]string{"in/rows": "a"}
	check(t, []example{
		{text: "arguments = $(Item) / queue from in/rows / queue matching */*", opts: opts, files: files, jobs: withArguments("a", "in/rows")},
		{text: "queue from seq 1 |", opts: opts, err: "commands are not run here"},
		{text: "include : seq 1 |", opts: opts, err: "commands are not run here"},
		{text: "queue from " + outside + "/rows", opts: opts, err: "path escapes"},
		{text: "include : ../rows", opts: opts, err: "path escapes"},
		{text: "queue matching " + outside + "/*", opts: opts, jobs: "[]", warnings: []string{"nothing matches", "no job"}},
	})
}
