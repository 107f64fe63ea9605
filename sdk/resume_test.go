package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// These servers break at points that a real one cannot be made to hit. The
// tests in e2e cover the rest against real servers.

func clientOf(t *testing.T, handlers ...http.HandlerFunc) *Client {
	t.Helper()
	var config Config
	for _, handler := range handlers {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		config.URLs = append(config.URLs, server.URL)
	}
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// sendPart sends the first bytes of text, and breaks the connection if there are more.
func sendPart(w http.ResponseWriter, text string, most int) {
	_, _ = io.WriteString(w, text[:min(len(text), most)])
	if len(text) > most {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

func TestEventsResumeInTheMiddleOfALine(t *testing.T) {
	log := func(w http.ResponseWriter, r *http.Request) {
		after, _ := strconv.Atoi(r.FormValue("after"))
		var text strings.Builder
		for seq := after + 1; seq <= 6; seq++ {
			kind := "job.completed"
			if seq == 4 {
				kind = "job.teleported"
			}
			fmt.Fprintf(&text, "{\"seq\":%d,\"type\":%q,\"data\":{\"job\":\"1.0\",\"exit_code\":%d}}\n\n", seq, kind, seq)
		}
		sendPart(w, text.String(), 170)
	}
	var got []int
	for event, err := range clientOf(t, log, log).Events(t.Context(), EventFilter{After: 1}) {
		if unknown, ok := errors.AsType[*events.UnknownTypeError](err); ok {
			got = append(got, -int(unknown.Seq))
		} else if completed, ok := event.Data.(*events.JobCompleted); ok {
			got = append(got, completed.Code)
		} else {
			t.Fatal(err)
		}
	}
	if want := []int{2, 3, -4, 5, 6}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOutputResumesAtItsOffset(t *testing.T) {
	const text = "one\ntwo\nthree\n"
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		sendPart(w, text[offset:], 5)
	})
	var got strings.Builder
	n, err := client.Output(t.Context(), events.JobID{Cluster: 1}, &got, OutputOptions{Offset: 1})
	if err != nil || got.String() != text[1:] || int(n) != len(text)-1 {
		t.Errorf("got %q, %d, %v", &got, n, err)
	}
}

func TestSubmissionKeepsItsKeyAcrossServers(t *testing.T) {
	keys := make(chan string, 3)
	client := clientOf(t, func(_ http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get("Idempotency-Key")
		panic(http.ErrAbortHandler)
	}, func(w http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get("Idempotency-Key")
		_, _ = io.WriteString(w, `{"cluster":1}`)
	})
	for range 2 {
		if _, err := client.Submit(t.Context(), api.JobSpec{Executable: "/bin/true"}); err != nil {
			t.Fatal(err)
		}
	}
	if lost, repeated, next := <-keys, <-keys, <-keys; lost == "" || lost != repeated || next == lost {
		t.Errorf("keys %q, %q and then %q", lost, repeated, next)
	}
}

func TestFollowEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		cancel()
		<-r.Context().Done()
	})
	if _, err := Collect(client.Follow(ctx, EventFilter{})); !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestFollowedOutputResumesInTheAttemptThatBrokeOff(t *testing.T) {
	printed := []string{"the first attempt\n", "the second\n"}
	var reading atomic.Bool
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		attempt, _ := strconv.Atoi(r.FormValue("attempt"))
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		switch {
		case strings.HasSuffix(r.URL.Path, "/stdout"):
			reading.Store(true)
			sendPart(w, printed[attempt-1][offset:], 7)
		case reading.Load():
			_, _ = io.WriteString(w, `{"state":"completed","attempts":2}`)
		default:
			_, _ = io.WriteString(w, `{"state":"running","attempts":1}`)
		}
	})
	var got strings.Builder
	_, err := client.Output(t.Context(), events.JobID{Cluster: 1}, &got, OutputOptions{Follow: true})
	if err != nil || got.String() != strings.Join(printed, "") {
		t.Errorf("got %q, %v", &got, err)
	}
}
