package workflow

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// write makes a directory of files, from names and texts in turn. A " / " ends a line.
func write(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(files[i+1], " / ", "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// outline gives each node as NAME(PATH)<PARENTS, and then what is set on it.
func outline(g *Graph) string {
	var nodes []string
	for _, n := range g.Nodes {
		text := fmt.Sprintf("%s(%s)", n.Name, within(n.Dir, n.File))
		add := func(set bool, format string, args ...any) {
			if set {
				text += fmt.Sprintf(format, args...)
			}
		}
		parents, _ := n.Parents(10)
		add(len(parents) > 0, "<%s", strings.Join(parents, ","))
		add(n.inline != nil, " inline")
		add(n.Noop, " noop")
		add(n.Done, " done")
		add(n.Retries > 0, " retry=%d", n.Retries)
		add(n.Category != "", " %s/%d", n.Category, g.MaxJobs[n.Category])
		before, _ := g.settings.linesFor(n)
		add(len(before) > 0, " %q", before)
		nodes = append(nodes, text)
	}
	return strings.Join(append(nodes, g.Warnings...), "; ")
}

func TestRead(t *testing.T) {
	t.Parallel()
	const pair, plain = "JOB X x / JOB Y y DIR d / PARENT X CHILD Y", "A(a); B(b)<A retry=2"
	for _, test := range []struct {
		files []string
		want  string
	}{
		{[]string{"JOB A a / JOB B b / PARENT A CHILD B / RETRY B 2"}, plain},
		{[]string{"\ufeffjob A a\r\n\r\n # note\r\n\tJob  B\tb \r\nparent A \\\r\n child B\r\nretry B 2"}, plain},
		{[]string{"RETRY B 2 / PARENT A CHILD B / JOB A a / INCLUDE more", "more", "JOB B b"}, plain},
		{[]string{`JOB A "my file" noop DIR d DONE / JOB a.1 b / DONE a.1`}, "A(d/my file) noop done; a.1(b) done"},
		{[]string{"JOB A a / JOB B b / FINAL F f / RETRY A 9 / RETRY all_nodes 3 / RETRY B 1"}, "A(a) retry=3; B(b) retry=1"},
		{[]string{`JOB A a / VARS A x = "1 \"2\" \\ \n" +y="" / VARS A My.z="é"`}, `A(a) ["x = 1 \"2\" \\ \\n" "+y = " "My.z = é"]`},
		{[]string{"JOB A { / executable = x / } DIR d / JOB B same / SUBMIT-DESCRIPTION same @=end / } / @end"}, "A(d) inline; B(same) inline"},
		{[]string{"JOB A a / DOT g.dot / DOT h.dot"}, "A(a); w.dag:3: DOT is ignored: an earlier line names the file"},
		{
			[]string{"JOB A a / SPLICE S p DIR s / SPLICE T s/p / PARENT A CHILD S / PARENT S CHILD T / RETRY ALL_NODES 1", "s/p", pair},
			"A(a) retry=1; S+X(s/x)<A; S+Y(s/d/y)<S+X; T+X(x)<S+Y; T+Y(d/y)<T+X",
		},
		{
			[]string{"MAXJOBS +all 7 / SPLICE S p", "p", pair + " / CATEGORY X own / CATEGORY Y +all / MAXJOBS own 2 / MAXJOBS +all 3"},
			"S+X(x) S+own/2; S+Y(d/y)<S+X +all/7",
		},
	} {
		g, err := Read(write(t, append([]string{"w.dag"}, test.files...)...), "w.dag", Options{})
		if err != nil {
			t.Errorf("%q: %v", test.files, err)
		} else if got := outline(g); got != test.want {
			t.Errorf("%q\n got %s\nwant %s", test.files, got, test.want)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	t.Parallel()
	for want, files := range map[string][]string{
		"w.dag: there is no node":                          {"# nothing"},
		`w.dag:1: "JOBS" is not a command`:                 {"JOBS A a"},
		"w.dag:1: JOB: the node's file is missing":         {"JOB A"},
		"w.dag:1: JOB: a comment needs a line of its own":  {"JOB A a # first"},
		"w.dag:1: JOB: child is a keyword":                 {"JOB child a"},
		"w.dag:1: the submit description has no line }":    {"JOB A { / queue"},
		"w.dag:2: JOB: the node A is declared already":     {"JOB A a / JOB A b"},
		`w.dag:2: PARENT: unknown node "B"`:                {"JOB A a / PARENT A CHILD B"},
		`w.dag:2: RETRY: unknown node "alignn"; did you m`: {"JOB align a / RETRY alignn 1"},
		"w.dag:2: PARENT: write PARENT NAME… CHILD NAME…":  {"JOB A a / PARENT A"},
		`w.dag:2: RETRY: the number of retries is "-1"`:    {"JOB A a / RETRY A -1"},
		`w.dag:2: VARS: write name="value"`:                {"JOB A a / VARS A x=1"},
		"w.dag:2: VARS: the value of x lacks its closing":  {`JOB A a / VARS A x="1\"`},
		"w.dag:2: SCRIPT: Roost runs PRE and POST":         {"JOB A a / SCRIPT HOLD A mail"},
		"w.dag:2: PROVISIONER: Roost does not support it":  {"JOB A a / PROVISIONER P p"},
		"w.dag:3: CONFIG: a workflow has one config file":  {"JOB A a / CONFIG c / CONFIG d"},
		"w.dag:3: PARENT: S is a SERVICE node":             {"JOB A a / SERVICE S s / PARENT S CHILD A"},
		"w.dag:3: RETRY: it does not apply to a SERVICE":   {"JOB A a / SERVICE S s / RETRY S 1"},
		`w.dag:2: NODE_STATUS_FILE: the number of seconds`: {"JOB A a / NODE_STATUS_FILE s often"},
		`w.dag:2: DOT: "SOON" does not belong here`:        {"JOB A a / DOT g SOON"},
		"w.dag:2: RETRY: it does not apply to the FINAL":   {"FINAL F f / RETRY F 1"},
		"w.dag:3: PARENT: F is the FINAL node":             {"JOB A a / FINAL F f / PARENT A CHILD F"},
		"w.dag:2: this line makes a cycle":                 {"JOB A a / PARENT A CHILD A"},
		"w.dag:6: this line makes a cycle, whose nodes could never start: C → B → C": {
			"JOB A a / JOB B b / JOB C c / PARENT C CHILD A / PARENT B CHILD C / PARENT C CHILD B",
		},
		"p:2: this line makes a cycle":                        {"JOB A a / SPLICE S p / PARENT A CHILD S", "p", "JOB X x / PARENT X CHILD X"},
		"w.dag:1: SPLICE: p: no such file":                    {"SPLICE S p"},
		"w.dag:1: SPLICE: p has no node":                      {"SPLICE S p", "p", ""},
		"w.dag:2: RETRY: S is a splice":                       {"SPLICE S p / RETRY S 1", "p", "JOB X x"},
		"p:1: FINAL: a splice cannot have":                    {"SPLICE S p", "p", "FINAL X x"},
		"p:1: SPLICE: the files make a loop: w.dag → p → ./w": {"SPLICE S p", "p", "SPLICE T ./w.dag"},
		"w.dag:1: INCLUDE: the files make a loop":             {"INCLUDE w.dag"},
	} {
		if _, err := Read(write(t, append([]string{"w.dag"}, files...)...), "w.dag", Options{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", files, err, want)
		}
	}
}

func TestReadRefusesSplicesThatDouble(t *testing.T) {
	t.Parallel()
	files := []string{"40", "JOB A a"}
	for i := range 40 {
		files = append(files, fmt.Sprint(i), fmt.Sprintf("SPLICE L %d / SPLICE R %[1]d / PARENT L CHILD R", i+1))
	}
	if _, err := Read(write(t, files...), "0", Options{}); err == nil || !strings.Contains(err.Error(), "past the limit") {
		t.Errorf("error = %v", err)
	}
}

func TestLoadResumesFromTheNewestRescue(t *testing.T) {
	t.Parallel()
	dir := write(t, "w.dag", "JOB A a / JOB B b", "w.dag.rescue001", "DONE B", "w.dag.rescue003.old", "DONE B",
		"w.dag.rescue002", "# Written by DAGMan / DONE A / RETRY B 1 / DONE gone")
	for force, want := range map[bool]string{
		false: "A(a) done; B(b); w.dag.rescue002:4: the workflow no longer has the node gone",
		true:  "A(a); B(b)",
	} {
		w, err := Load(dir, "w.dag", nil, Options{Force: force})
		if err != nil {
			t.Fatal(err)
		}
		if got := outline(w.Graph); got != want {
			t.Errorf("with force %v: got %s, want %s", force, got, want)
		}
	}
}
