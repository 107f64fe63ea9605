package manifest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/events"
)

func TestDecodeRefusesWhatNoScanMakes(t *testing.T) {
	digest := string(events.DigestOf([]byte("x")))
	decode := func(entry string) error {
		_, err := Decode(strings.NewReader(fmt.Sprintf(`{"trees":[{"name":"d","entries":[%s]}]}`, entry)))
		return err
	}
	if err := decode(`{"path":"a/b%20c","mode":420,"size":1,"sha256":"` + digest + `"}`); err != nil {
		t.Error(err)
	}
	for _, entry := range []string{
		`{"path":"../x"}`, `{"path":"a/../../x"}`, `{"path":"%2E%2E/x"}`, `{"path":"/etc/x"}`, `{"path":""}`, `{"path":"a//b"}`, `{"path":`,
		`{"path":"x","mode":8388608}`, `{"path":"x","size":-1}`, `{"path":"x","size":1}`, `{"path":"x","size":1,"sha256":"../` + digest[3:] + `"}`,
		strings.Repeat(`{"path":"x"},`, MaxEntries) + `{"path":"x"}`,
	} {
		if err := decode(entry); !errors.Is(err, ErrInvalid) {
			t.Errorf("%.60s: %v", entry, err)
		}
	}
}
