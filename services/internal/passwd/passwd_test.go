package passwd

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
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

func TestALocalAccountHasItsGroupsOfANameService(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	root := Account{Name: "root"}
	if groups, err := root.Groups(t.Context()); err != nil || !slices.Contains(groups, 0) {
		t.Errorf("without id: %v, %v", groups, err)
	}
	for _, program := range []string{"id", "getent"} {
		if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\necho 0 70001\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if groups, err := root.Groups(t.Context()); err != nil || !slices.Equal(groups, []uint32{0, 70001}) {
		t.Errorf("got %v, %v", groups, err)
	}
}

func TestOnlyDirectoriesThatAreSetUpMustAnswer(t *testing.T) {
	const nsswitch = "# passwd: nis\npasswd:\tsss files [SUCCESS=merge] ldap systemd # winbind\ngroup: files\nnetgroup: nis\n"
	for _, test := range []struct {
		database string
		hasSSSD  bool
		want     []string
	}{{"passwd", false, []string{"ldap"}}, {"passwd", true, []string{"sss", "ldap"}}, {"group", true, nil}} {
		if got := directories(nsswitch, test.database, test.hasSSSD); !slices.Equal(got, test.want) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
