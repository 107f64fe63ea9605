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
		rows("1 , 2\t3 4, 5", withArguments("1|2|3 4, 5"), "rows:1: a blank parts values"),
		rows("1,,3\n,2", withArguments("1||3", "|2|"), "rows:2: $(c) is empty"),
		rows("1,2,3,", withArguments("1|2|3,"), "rows:1: the comma at the end"),
		rows("\n1 2 3\n  \n,,\n4 5 6\n\n", withArguments("1|2|3", "4|5|6")),
		rows("1 1\x1f2,2\x1f3", withArguments("1 1|2,2|3")),
		rows("A,b,c\n1,2,3", withArguments("A|b|c", "1|2|3"), "rows:1: this row looks like a header"),
		rows("name size n\nx 1.5 2\ny 2 3", withArguments("name|size|n", "x|1.5|2", "y|2|3"), "rows:1: this row looks like a header"),
		rows("name size n\nx 1.5 2", withArguments("name|size|n", "x|1.5|2"), "rows:1: this row looks like a header"),
		rows("name size kind\nx NA u\ny 2 v", withArguments("name|size|kind", "x|NA|u", "y|2|v"), "rows:1: this row looks like a header"),
		rows("New York,1,2\nRome,3,4\nOslo,5,6", withArguments("New|York|1,2", "Rome|3|4", "Oslo|5|6"), "rows:1: a blank parts values"),
		rows("x y z\nu v w\nr s t", withArguments("x|y|z", "u|v|w", "r|s|t")),
		rows("x none 1\nu 1 2\nr 2 3", withArguments("x|none|1", "u|1|2", "r|2|3")),
		{
			text: "arguments = $(a) $(b) / queue a,b from [1:] rows", files: map[string]string{"rows": "Run 3\n\nsample,size\nx,1\ny,2"},
			jobs: withArguments("sample|size", "x|1", "y|2"), warnings: []string{"rows:3: this row looks like a header, and makes a job; to start below it, write from [2:]"},
		},
		{
			text: "arguments = $(a) $(b) / queue a,b from [2:] rows", files: map[string]string{"rows": "Run 3\n\na,b\nx,1\ny,2"},
			jobs: withArguments("x|1", "y|2"),
		},
		rows("1 2 3\n# 5 6\n# 7 8", withArguments("1|2|3", "#|5|6", "#|7|8"), "rows:2: this row makes a job"),
		rows("1;2;3", withArguments("1;2;3||"), "rows:1: $(c) is empty for this row, whose values are parted only by commas and blanks"),
		{text: `output = $(a) / error = $(b) / queue a,b from ("x y",z)`, warnings: []string{"do not keep it together"}},
		{text: `queue a,b from ("x","y")`, warnings: []string{"quotes stay in a value"}},
		{text: "output = $(Item) / queue from rows", files: map[string]string{"rows": "caf\xe9"}, err: "is not UTF-8"},
		{text: "queue from rows", files: map[string]string{"rows": "a\nb\x00"}, err: "rows:2: a NUL byte"},
		{
			text: "request_cpus = $(n) / queue n from rows", files: map[string]string{"rows": "1\n\n-2"},
			err: `job.sub:2: request_cpus = -2: must not be negative (for the item "-2" at rows:3)`,
		},
	})
}
