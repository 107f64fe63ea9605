package hostcall

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/log/broker/brokertest"
	"github.com/roost-sched/roost/services/internal/tunnel"
)

// answerTwice is an agent that answers two questions in each tunnel with the tunnel's number, and then hangs.
func answerTwice(t *testing.T, conn *nats.Conn) {
	t.Helper()
	calls := make(chan *nats.Msg, 16)
	if _, err := tunnel.Listen(conn, "desk", calls); err != nil {
		t.Fatal(err)
	}
	var opened atomic.Int32
	serve := func(text []byte) {
		var call hostapi.Call
		_ = json.Unmarshal(text, &call)
		end, err := tunnel.Answer(t.Context(), conn, "desk", call.ID)
		if err != nil {
			return // The call was repeated.
		}
		defer end.Abort()
		from, to, answer := bufio.NewReader(end), json.NewEncoder(end), hostapi.Listing{Fault: &hostapi.Fault{Reason: fmt.Sprint(opened.Add(1))}}
		_ = to.Encode(hostapi.Reply{Status: http.StatusOK, More: true})
		for range 2 {
			_, _ = from.ReadString('?')
			_ = to.Encode(answer)
		}
		_, _ = io.Copy(io.Discard, from)
	}
	go func() {
		for {
			select {
			case message := <-calls:
				go serve(message.Data)
			case <-t.Context().Done():
				return
			}
		}
	}()
}

func TestATunnelServesAgainUntilItFallsSilent(t *testing.T) {
	_, conn := brokertest.Journal(t)
	answerTwice(t, conn)
	lines := &Lines{Via: conn}
	question := Question{Host: "desk", Call: hostapi.Call{Files: &hostapi.FilesCall{List: true}}, Send: func(w io.Writer) error {
		_, err := io.WriteString(w, "?")
		return err
	}}
	for i, want := range []string{"1", "1", "2"} {
		if listing, err := Ask[hostapi.Listing](t.Context(), lines, question, nil); err != nil || listing.Fault.Reason != want {
			t.Fatalf("question %d: %+v, %v, want tunnel %s", i+1, listing.Fault, err, want)
		}
	}
}
