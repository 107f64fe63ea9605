package cluster

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sort"
	"strings"
	"sync"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// witnessed begins a job's script. Each copy of a job says that it starts, that
// it lives, and that it ends, in one file that all hosts append to. The order
// of the lines is that of the facts, so no clock and no word of the pool is trusted.
const witnessed = `
read began _ </proc/uptime
note() { echo "$1 $ROOST_JOB_ID $ROOST_HOST/$$/$began $LICENCES" >>/shared/witness; }
live() { sleep $BEAT; note live; }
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

// witness follows that file. A long run asks too often to read it whole each time.
type witness struct {
	tb   testing.TB
	path string

	mu     sync.Mutex
	offset int64
	lines  int
	lives  []*life
	byCopy map[string]*life
	byJob  map[string][]*life
}

func newWitness(tb testing.TB, path string) *witness {
	return &witness{tb: tb, path: path, byCopy: map[string]*life{}, byJob: map[string][]*life{}}
}

// look takes in the new lines, and keeps others out until unlock is called.
func (w *witness) look() (unlock func()) {
	w.mu.Lock()
	file, err := os.Open(w.path)
	if err != nil {
		return w.mu.Unlock // No job has started yet.
	}
	defer file.Close()
	for reader := bufio.NewReader(io.NewSectionReader(file, w.offset, math.MaxInt32)); ; w.lines++ {
		line, err := reader.ReadString('\n')
		if err != nil {
			return w.mu.Unlock
		}
		w.offset += int64(len(line))
		var what, name string
		l := &life{first: w.lines}
		if _, err := fmt.Sscan(line, &what, &l.job, &name, &l.licences); err != nil {
			w.tb.Errorf("witness line %q: %v", line, err)
		}
		if w.byCopy[name] == nil {
			l.host, _, _ = strings.Cut(name, "/")
			w.byCopy[name], w.byJob[l.job], w.lives = l, append(w.byJob[l.job], l), append(w.lives, l)
		}
		w.byCopy[name].last, w.byCopy[name].ended = w.lines, what == "end"
	}
}

// now is the number of the next line.
func (w *witness) now() int {
	defer w.look()()
	return w.lines
}

// since returns the lives that began at a line or later.
func (w *witness) since(line int) []life {
	defer w.look()()
	return values(w.lives[sort.Search(len(w.lives), func(n int) bool { return w.lives[n].first >= line }):])
}

func (w *witness) copies(id events.JobID) []life {
	defer w.look()()
	return values(w.byJob[id.String()])
}

func values(lives []*life) (copied []life) {
	for _, l := range lives {
		copied = append(copied, *l)
	}
	return copied
}

// breaches lists each start beside another copy of the job, or past a limit.
func breaches(lives []life, licences, jobsOnHost int) []string {
	var found []string
	var live []life
	for _, l := range lives {
		live = slices.DeleteFunc(live, func(other life) bool { return other.last < l.first })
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
		path := pool.WriteFile(t, t.TempDir(), "witness", strings.ReplaceAll(record, ",", "\n")+"\n")
		if got := strings.Join(breaches(newWitness(t, path).since(0), 1, 1), "; "); got != want {
			t.Errorf("%s: got %q, want %q", record, got, want)
		}
	}
}
