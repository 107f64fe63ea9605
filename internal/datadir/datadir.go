// Package datadir names a server's data directory and the files in it through
// which clients on the same machine find the pool.
package datadir

import (
	"fmt"
	"os"
	"path/filepath"
)

// The files in a data directory.
const (
	// URLFile holds the server's URL.
	URLFile = "url"
	// TokenFile holds the admin token.
	TokenFile = "admin.token"
	// CAFile holds the certificates by which clients trust a server that uses TLS.
	CAFile = "ca.pem"
	// SocketFile is the Unix socket on which local users need no token.
	SocketFile = "roost.sock"
)

// SystemSocket is the socket of a server that a package installed.
const SystemSocket = "/run/roost/roost.sock"

// Default returns $ROOST_DATA, else $XDG_STATE_HOME/roost, else ~/.local/state/roost.
func Default() (string, error) {
	if dir := os.Getenv("ROOST_DATA"); dir != "" {
		return dir, nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); state != "" {
		return filepath.Join(state, "roost"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no default data directory: %w; set ROOST_DATA", err)
	}
	return filepath.Join(home, ".local", "state", "roost"), nil
}
