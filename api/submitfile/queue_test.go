package submitfile

import "testing"

func TestQueueStatement(t *testing.T) {
	check(t, []example{
		{text: "arguments = $(v).$(Step).$(Row).$(Process) / queue 2 v in (a, b)", jobs: withArguments("a.0.0.0", "a.1.0.1", "b.0.1.2", "b.1.1.3")},
		{text: "arguments = $(Step).$(Process) / queue / queue 2", jobs: withArguments("0.0", "0.1", "1.2")},
		{text: "arguments = $(v1) / n = 1 / queue ($(n) + 1) v1 in(a)", jobs: withArguments("a", "a")},
		{text: "arguments = $(Item) / queue 1+1 in a", jobs: withArguments("a", "a")},
		{text: "arguments = $(input) / queue input in (/dev/null)", jobs: `[{"input":"/dev/null","arguments":["/dev/null"]}]`},
		{text: "arguments = $(Item) / list = a, b / queue in $(list)", jobs: withArguments("a", "b")},
		{text: "arguments = $(Item) / x = 7 / queue in ( a / # none / $(x) / )", jobs: withArguments("a", "7")},
		{text: "queue +Size, MY.Odd from (2 true) / queue", jobs: `[{"attributes":{"Size":"2","Odd":"true"}},{"attributes":null}]`},
		{text: "arguments = mine / queue arguments in (a) / queue / queue arguments in (b)", jobs: withArguments("a", "mine", "b")},
		{text: "arguments = $(process) $(ProcId) / queue process in (top, higgs)", jobs: withArguments("top|0", "higgs|1")},
		{text: "queue 0", jobs: "[]", warnings: []string{"job.sub: no job is queued"}},
		{text: "queue -1", err: "job.sub:2: queue -1: the count of jobs: must be 0 or more"},
		{text: "queue 1.5", err: "must be a whole number"},
		{text: "queue 3 # three", err: "a comment needs a line of its own"},
		{text: "queue a,A from (1 2)", err: "the variable A is named twice"},
		{text: "queue from", err: `must follow "from"`},
		{text: "queue from TABLE rows.csv", err: `"from table" is not supported`},
		{text: "queue in ( / a / b", err: "job.sub:2: the list is not closed"},
		{text: "queu 3", err: "did you mean queue?"},
		{text: "rank = Memory / && Disk", err: `job.sub:3: cannot read "&& Disk": expected NAME = VALUE; to continue a line`},
	})
}

func TestSlices(t *testing.T) {
	const text = "arguments = $(Item)$(ItemIndex) / queue in "
	check(t, []example{
		{text: text + "[2:] (a b c d)", jobs: withArguments("c2", "d3")},
		{text: text + "[:-3] a b c d", jobs: withArguments("a0")},
		{text: text + "[ -2 : 99 ] (a b c d)", jobs: withArguments("c2", "d3")},
		{text: text + "[::3] (a b c d)", jobs: withArguments("a0", "d3")},
		{text: text + "[3:1] (a b c d)", jobs: "[]", warnings: []string{"no job"}},
		{text: text + "[::-1] (a b)", err: "the step of a slice must be 1 or more"},
		{text: text + "[99999999999:] (a b)", err: "too large"},
	})
}
