package submitfile

import "testing"

func TestMatching(t *testing.T) {
	files := map[string]string{"b.dat": "", "a.dat": "", ".hidden.dat": "", "d.dat/x": "", "e/x": "", "e/y z": ""}
	matching := func(rest, jobs string, warnings ...string) example {
		return example{text: `arguments = "'$(f)'" / queue f matching ` + rest, files: files, jobs: jobs, warnings: warnings}
	}
	check(t, []example{
		matching("*.dat", withArguments("a.dat", "b.dat", "d.dat/")),
		matching("FILES *.dat", withArguments("a.dat", "b.dat")),
		matching("dirs *", withArguments("d.dat/", "e/")),
		matching("*/", withArguments("d.dat/", "e/")),
		matching("files [1:] *.dat", withArguments("b.dat")),
		matching("[ab].dat", withArguments("a.dat", "b.dat")),
		matching("files [!a].dat .*", withArguments("b.dat", ".hidden.dat")),
		matching("./*/x e/../e/y*", withArguments("./d.dat/x", "./e/x", "e/../e/y z")),
		matching("files ( / b.dat / *.dat / )", withArguments("b.dat", "a.dat")),
		matching("/bin/s[h]", withArguments("/bin/sh")),
		matching("a.* *.none", withArguments("a.dat"), "job.sub:3: nothing matches *.none"),
		{text: "queue matching [a", err: `job.sub:2: "[a": syntax error in pattern`},
	})
}
