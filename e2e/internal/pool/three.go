package pool

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/need"
	"github.com/roost-sched/roost/sdk"
)

// ThreeServers starts a cluster with more flags, and returns its processes and their data directories.
func ThreeServers(tb testing.TB, flags ...string) (servers []*Process, dirs []string) {
	tb.Helper()
	peers := need.Addresses(tb, 3)
	secret := WriteFile(tb, Dir(tb), "secret", rand.Text())
	for n, peer := range peers {
		dirs = append(dirs, Dir(tb))
		servers = append(servers, Spawn(tb, nil, append([]string{
			"server", "--data", dirs[n], "--name", fmt.Sprint("roost", n), "--listen", "127.0.0.1:0",
			"--cluster-listen", peer, "--peers", strings.Join(peers, ","), "--cluster-secret-file", secret,
		}, flags...)...))
	}
	for _, s := range servers {
		Eventually(tb, "a server to serve", func() bool { return strings.Contains(s.Output(), "msg=serving") })
	}
	return servers, dirs
}

// ServeThree is [ThreeServers] as a pool, whose URL lists them all. Its Server and Data are the first's.
func ServeThree(tb testing.TB) (*Pool, []*Process) {
	tb.Helper()
	servers, dirs := ThreeServers(tb)
	var urls []string
	for _, dir := range dirs {
		urls = append(urls, Lines(filepath.Join(dir, "url"))...)
	}
	p := &Pool{tb: tb, Binary: Binary(), Server: servers[0], Data: dirs[0], Dir: Dir(tb), URL: strings.Join(urls, ",")}
	p.Token = Lines(filepath.Join(p.Data, "admin.token"))[0]
	p.Admin = Must(sdk.New(sdk.Config{URLs: urls, Token: p.Token})).Or(tb)
	tb.Cleanup(p.Admin.Close)
	return p, servers
}
