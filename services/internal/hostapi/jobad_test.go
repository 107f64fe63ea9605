package hostapi

import (
	"strings"
	"testing"
)

func TestAPackedAdKeepsEveryLine(t *testing.T) {
	t.Parallel()
	own := "Cmd = \"NumHolds = 0\"\nNumVacates = 01\n"
	usual := strings.Join(usualLines[:], "\n") + "\n"
	for text, want := range map[string]string{"": "", own: own, usual: usual, usual + own: own + usual} {
		if got := string(UnpackAd(PackAd([]byte(text)))); got != want {
			t.Errorf("%q came back as %q", text, got)
		}
	}
}

// A server and an agent may be of different releases.
func TestThePackingOfAdsStaysAsItIs(t *testing.T) {
	t.Parallel()
	const want = "ProcId = 7\n8000000000001"
	if got := PackAd([]byte("MyType = \"Job\"\nProcId = 7\nTotalSuspensions = 0\n")); got != want {
		t.Errorf("packed as %q, want %q", got, want)
	}
}
