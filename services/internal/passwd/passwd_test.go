package passwd

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAccountsOfANameService(t *testing.T) {
	dir := t.TempDir()
	script := `#!/bin/sh
case ${3-$2} in
far|71234) echo far:x:71234:700::/home/far:/bin/sh ;;
broken) exit 1 ;;
*) exit 2 ;;
esac
`
	if err := os.WriteFile(filepath.Join(dir, "getent"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	far := Account{Name: "far", Home: "/home/far", UID: 71234, GID: 700}
	if got, err := ByName(t.Context(), "far"); got != far {
		t.Errorf("by name: %+v, %v", got, err)
	}
	if got, err := ByUID(t.Context(), far.UID); got != far {
		t.Errorf("by uid: %+v, %v", got, err)
	}
	if got, err := ByUID(t.Context(), 0); got.Name != "root" {
		t.Errorf("a local account: %+v, %v", got, err)
	}
	for name, unknown := range map[string]bool{"missing": true, "71234": true, "broken": false} {
		if _, err := ByName(t.Context(), name); err == nil || errors.Is(err, ErrUnknown) != unknown {
			t.Errorf("%s: %v", name, err)
		}
	}
}
