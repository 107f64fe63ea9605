package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// witnessed begins a job's script. Each copy of a job says that it starts, that
// it lives, and that it ends, in one file that all hosts append to. The order
// of the lines is that of the facts, so no clock and no word of the pool is trusted.
const witnessed = `
read began _ </proc/uptime
note() { echo "$1 $ROOST_JOB_ID $ROOST_HOST/$$/$began $LICENCES" >>/shared/witness; }
live() { sleep 0.2; note live; }
note start
echo $ROOST_JOB_ID
trap 'note end' EXIT
`

// life is one copy of a job, from its first line to its last.
type life struct {
	job, host   string
	licences    int
	first, last int
	ended       bool
}

func livesOf(tb testing.TB, lines []string) []*life {
	tb.Helper()
	var lives []*life
	byCopy := map[string]*life{}
	for n, line := range lines {
		var what, name string
		l := &life{first: n}
		if _, err := fmt.Sscan(line, &what, &l.job, &name, &l.licences); err != nil {
			tb.Fatalf("witness line %q: %v", line, err)
		}
		if byCopy[name] == nil {
			l.host, _, _ = strings.Cut(name, "/")
			byCopy[name], lives = l, append(lives, l)
		}
		byCopy[name].last, byCopy[name].ended = n, what == "end"
	}
	return lives
}

// breaches lists each start beside another copy of the job, or past a limit.
func breaches(lives []*life, licences, jobsOnHost int) []string {
	var found []string
	var live []*life
	for _, l := range lives {
		live = slices.DeleteFunc(live, func(other *life) bool { return other.last < l.first })
		held, neighbours := l.licences, 1
		for _, other := range live {
			if held += other.licences; other.host == l.host {
				neighbours++
			}
			if other.job == l.job {
				found = append(found, fmt.Sprintf("%s ran on %s and %s at once", l.job, other.host, l.host))
			}
		}
		if held > licences {
			found = append(found, fmt.Sprintf("%s made it %d licences", l.job, held))
		}
		if neighbours > jobsOnHost {
			found = append(found, fmt.Sprintf("%s made it %d jobs on %s", l.job, neighbours, l.host))
		}
		live = append(live, l)
	}
	return found
}

func TestWitnessSeesEachBreach(t *testing.T) {
	for record, want := range map[string]string{
		"start 1.0 a/1 1,live 1.0 a/1 1,start 1.0 b/1 1,end 1.0 b/1 1": "",
		"start 1.0 a/1 0,start 1.0 b/1 0,live 1.0 a/1 0":               "1.0 ran on a and b at once",
		"start 1.0 a/1 1,start 2.0 b/1 1,end 1.0 a/1 1":                "2.0 made it 2 licences",
		"start 1.0 a/1 0,start 2.0 a/2 0,end 1.0 a/1 0":                "2.0 made it 2 jobs on a",
	} {
		if got := strings.Join(breaches(livesOf(t, strings.Split(record, ",")), 1, 1), "; "); got != want {
			t.Errorf("%s: got %q, want %q", record, got, want)
		}
	}
}
