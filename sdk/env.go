package sdk

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/roost-sched/roost/internal/datadir"
	"github.com/roost-sched/roost/internal/transport"
)

// WithEnv fills in what the config leaves empty, first from ROOST_URL,
// ROOST_TOKEN, ROOST_CA and ROOST_ALLOW_CLEARTEXT, then from the default data
// directory. Failing both, it takes the socket of a server that a package
// installed, unless ROOST_DATA names the directory. If it finds no pool, the
// error is [ErrUnavailable].
//
// The directory's admin token and certificates are used only for the
// directory's own URL.
func (c Config) WithEnv() (Config, error) {
	if url := os.Getenv("ROOST_URL"); len(c.URLs) == 0 && url != "" {
		c.URLs = []string{url}
	}
	c.Token = cmp.Or(c.Token, os.Getenv("ROOST_TOKEN"))
	c.CAFile = cmp.Or(c.CAFile, os.Getenv("ROOST_CA"))
	c.AllowCleartext = c.AllowCleartext || transport.CleartextAllowed()
	dir, err := datadir.Default()
	if err == nil {
		c = c.withDataDir(dir)
		err = fmt.Errorf("ROOST_URL is not set, and %s has no server", dir)
	}
	if len(c.URLs) == 0 && os.Getenv("ROOST_DATA") == "" && exists(datadir.SystemSocket) {
		c.URLs = []string{"unix://" + datadir.SystemSocket}
	}
	if len(c.URLs) == 0 {
		return c, &kindError{ErrUnavailable, fmt.Errorf("no pool is running: %w", err)}
	}
	return c, nil
}

func (c Config) withDataDir(dir string) Config {
	own := contents(filepath.Join(dir, datadir.URLFile))
	token := cmp.Or(c.Token, contents(filepath.Join(dir, datadir.TokenFile)))
	if len(c.URLs) == 0 {
		socket, err := filepath.Abs(filepath.Join(dir, datadir.SocketFile))
		if (own == "" || token == "") && err == nil && exists(socket) {
			c.URLs = []string{"unix://" + socket}
		} else if own != "" {
			c.URLs = []string{own}
		}
	}
	if own == "" || strings.TrimSuffix(strings.Join(c.URLs, ","), "/") != own {
		return c
	}
	// The server is this machine, whichever of its addresses the URL has.
	c.Token, c.AllowCleartext = token, true
	if ca := filepath.Join(dir, datadir.CAFile); c.CAFile == "" && exists(ca) {
		c.CAFile = ca
	}
	return c
}

// contents is empty for a file that is missing or is another user's.
func contents(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
