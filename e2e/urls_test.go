package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/need"
)

// site is a web server's content. It stores what is put below /up.
type site struct {
	mu    sync.Mutex
	tries int
	put   files
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch path := r.URL.Path; {
	case r.Method == http.MethodPut && strings.HasPrefix(path, "/up/"):
		text, _ := io.ReadAll(r.Body)
		s.put[r.URL.RequestURI()] = string(text)
	case strings.HasPrefix(path, "/moved/"):
		http.Redirect(w, r, "/data/moved", http.StatusFound)
	case strings.HasPrefix(path, "/data/"):
		fmt.Fprintln(w, path[len("/data/"):])
	case path == "/cut":
		w.Header().Set("Content-Length", "6")
		s.tries++
		fmt.Fprint(w, "whole\n"[:min(3*s.tries, 6)])
	case path == "/large":
		fmt.Fprint(w, strings.Repeat("x", 1<<20+1))
	case path == "/uid":
		if uid, found := callerOf(r); found {
			fmt.Fprintln(w, uid)
		} else {
			http.Error(w, "the kernel's list changed while it was read", http.StatusServiceUnavailable)
		}
	default:
		http.NotFound(w, r)
	}
}

// callerOf returns the owner of a request's socket.
func callerOf(r *http.Request) (uid string, found bool) {
	port := func(address string) string { return fmt.Sprintf(":%04X", netip.MustParseAddrPort(address).Port()) }
	for _, line := range pool.Lines("/proc/net/tcp") {
		if f := strings.Fields(line); strings.HasSuffix(f[1], port(r.RemoteAddr)) && strings.HasSuffix(f[2], port(r.Host)) {
			return f[7], true
		}
	}
	return "", false
}

func TestURLsAreFetchedAndFilledOnTheHost(t *testing.T) {
	t.Parallel()
	content := &site{put: files{}}
	plain, secure := httptest.NewServer(content), httptest.NewTLSServer(content)
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	p := newDomains(t)
	p.host("desk", "home", 0)
	authority := pool.WriteFile(t, p.Dir, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	pool.Spawn(t, []string{"ROOST_TOKEN=" + p.NewToken("far", events.RoleAgent), "SSL_CERT_FILE=" + authority},
		"agent", "--server", p.URL, "--data", pool.Dir(t)+"/agent", "--name", "far", "--cpus", "2", pool.Config(t, "FILESYSTEM_DOMAIN = away"))
	inputs := func(names ...string) func(*api.JobSpec) { return func(s *api.JobSpec) { s.TransferInputFiles = names } }

	t.Run("inputs of each kind", func(t *testing.T) {
		d := p.in(t)
		dir, host := d.dir(files{"own": "own\n"}), d.dir(files{"a tree/leaf": "leaf\n"})
		id, said := d.submit(dir, "shell = cat own a0 b c cut a%20tree/leaf >all\ntransfer_output_files = all\ntransfer_input_files = own, "+
			plain.URL+"/data/a$(Process)?v=1, "+secure.URL+"/data/b, "+plain.URL+"/moved/c, "+plain.URL+"/cut, file://"+host+"/a%20tree\nqueue\n")
		d.succeeds(id)
		if d.has(dir, files{"own": "own\n", "all": "own\na0\nb\nmoved\nwhole\nleaf\n"}); strings.Contains(said, "does not exist") {
			t.Error(said)
		}
	})
	t.Run("an input that fails holds the job", func(t *testing.T) {
		d := p.in(t)
		d.isHeld(d.raw("", "true", inputs(plain.URL+"/absent")), events.HoldInputTransfer, "/absent: the server answered 404")
		d.isHeld(d.raw("", "true", inputs(plain.URL+"/data/a", secure.URL+"/data/a")), events.HoldInputTransfer, "has already arrived as a")
		d.isHeld(d.raw("", "true", func(s *api.JobSpec) { s.TransferInputFiles, s.MaxTransferInput = []string{plain.URL + "/large"}, 1 }),
			events.HoldOverInputSize, "max_transfer_input_mb")
	})
	t.Run("with the job's rights", func(t *testing.T) {
		need.Root(t)
		d := p.in(t)
		d.succeeds(d.raw("", `[ "$(cat uid)" = $(id -u) ] && [ $(id -u) != 0 ] && [ -O uid ]`, inputs(plain.URL+"/uid")))
		closed := d.dir(files{"private": "root's"})
		pool.Must(0, os.Chmod(closed, 0o700)).Or(t)
		d.isHeld(d.raw("", "true", inputs("file://"+closed+"/private")), events.HoldInputTransfer, "permission denied")
		d.isHeld(d.raw("", "echo >made", func(s *api.JobSpec) { s.OutputDestination = "file://" + closed }), events.HoldOutputTransfer, "permission denied")
	})
	t.Run("outputs go to their destination", func(t *testing.T) {
		d := p.in(t)
		const job = "shell = mkdir d; echo 1 >d/x; echo 2 >'a b'; : >empty; echo said\noutput = out\ntransfer_output_files = d, a b, empty\ntransfer_output_remaps = \"empty = e/f\"\n"
		dir, sink := d.dir(nil), d.dir(nil)
		id, _ := d.submit(dir, job+"output_destination = file://"+sink+"/run$(Process)\nqueue\n")
		d.succeeds(id)
		d.has(sink, files{"run0/d/x": "1\n", "run0/a b": "2\n", "run0/e/f": "", "run0/out": "said\n"})
		id, _ = d.submit(dir, job+"output_destination = "+secure.URL+"/up/?k=v\nqueue\n")
		d.succeeds(id)
		d.has(dir, files{"out": "said\n"})
		content.mu.Lock()
		defer content.mu.Unlock()
		if want := (files{"/up/d/x?k=v": "1\n", "/up/a%20b?k=v": "2\n", "/up/e/f?k=v": "", "/up/out?k=v": "said\n"}); !maps.Equal(content.put, want) {
			t.Errorf("the server has %q, want %q", content.put, want)
		}
	})
	t.Run("a destination that stores nothing loses nothing", func(t *testing.T) {
		d := p.in(t)
		dir, rescue := d.dir(nil), d.dir(nil)
		id := d.raw(dir, "echo work >result", func(s *api.JobSpec) { s.OutputDestination = plain.URL + "/moved" })
		d.isHeld(id, events.HoldOutputTransfer, "the server answered 302")
		d.MustRun("fetch", id.String(), "--to", rescue)
		d.has(dir)
		d.has(rescue, files{"result": "work\n"})
	})
	t.Run("roost run", func(t *testing.T) {
		d := p.in(t)
		sink := d.dir(nil)
		d.MustRun("run", "--set", "transfer_input_files="+plain.URL+"/data/a", "--set", "output_destination=file://"+sink, "--", "cp", "a", "b")
		d.has(sink, files{"b": "a\n"})
	})
	p.Verify()
}
