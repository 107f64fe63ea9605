package probe

import (
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/config"
)

type attributes = map[string]events.Expression

// await waits until a host of two slots has these attributes, and its second slot those.
func await(t *testing.T, s *Set, host, second attributes) {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		ad := s.Apply("h", events.HostAd{Attributes: attributes{"OK": "false"}, Slots: make([]events.SlotAd, 2)})
		if maps.Equal(ad.Attributes, host) && len(ad.Slots[0].Attributes) == 0 && maps.Equal(ad.Slots[1].Attributes, second) {
			return
		}
		select {
		case <-s.Changed:
		case <-timeout:
			t.Fatalf("the ad is %+v, want %v and %v", ad, host, second)
		}
	}
}

func shell(mode config.ProbeMode, script string) config.Probe {
	return config.Probe{Name: "p", Executable: "/bin/sh", Args: []string{"-c", script}, Mode: mode, Period: time.Second, Kill: true}
}

func TestAdsArePublishedAsTheyArePrinted(t *testing.T) {
	t.Setenv("ROOST_TOKEN", "secret")
	s := NewSet(slog.New(slog.DiscardHandler))
	defer s.Close()
	p := shell(config.WaitForExit, `printf '\357\273\277Token = "%s"\r\n\nnot an attribute\n- update:true\nHeat = 9\nSlotId = 2\n-second\nHalf = 1\n' "$ROOST_TOKEN"; exec sleep 600`)
	p.Prefix = "My"
	s.Configure([]config.Probe{p})
	await(t, s, attributes{"OK": "false", "MyToken": `""`}, attributes{"MyHeat": "9"})
}

func TestProbeThatHangsLosesItsAttributes(t *testing.T) {
	t.Parallel()
	s, broken := NewSet(slog.New(slog.DiscardHandler)), filepath.Join(t.TempDir(), "broken")
	defer s.Close()
	s.Configure([]config.Probe{shell(config.Periodic, "[ -e "+broken+" ] && sleep 600; printf 'ok = true'")})
	await(t, s, attributes{"ok": "true"}, nil)
	if err := os.WriteFile(broken, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	await(t, s, attributes{"OK": "false"}, nil)
	if err := os.Remove(broken); err != nil {
		t.Fatal(err)
	}
	await(t, s, attributes{"ok": "true"}, nil)
}
