package submitfile

import "testing"

func TestRows(t *testing.T) {
	rows := func(text, jobs string, warnings ...string) example {
		return example{
			text:  `arguments = "'$(a)' '$(b)' '$(c)'" / queue a,b,c from rows`,
			files: map[string]string{"rows": text}, jobs: jobs, warnings: warnings,
		}
	}
	check(t, []example{
		rows("1 , 2\t3 4, 5", withArguments("1|2|3 4, 5")),
		rows("1,,3\n,2", withArguments("1||3", "|2|")),
		rows("\n1 2 3\n  \n,,\n4 5 6\n\n", withArguments("1|2|3", "4|5|6")),
		rows("1 1\x1f2,2\x1f3", withArguments("1 1|2,2|3")),
		rows("A,b,c\n1,2,3", withArguments("A|b|c", "1|2|3"), "rows:1: this row looks like a header"),
		rows("1 2 3\n# 5 6\n# 7 8", withArguments("1|2|3", "#|5|6", "#|7|8"), "rows:2: this row makes a job"),
		rows("1;2;3", withArguments("1;2;3||"), "rows:1: only commas and blanks part the values of a row, so $(c) is empty"),
		{text: `output = $(a) / error = $(b) / queue a,b from ("x y",z)`, warnings: []string{"quotes do not keep a value together"}},
		{text: "queue from rows", files: map[string]string{"rows": "a\nb\x00"}, err: "rows:2: a NUL byte"},
		{
			text: "request_cpus = $(n) / queue n from rows", files: map[string]string{"rows": "1\n\n-2"},
			err: `job.sub:2: request_cpus = -2: must not be negative (for the item "-2" at rows:3)`,
		},
	})
}
