package transfer

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func TestAParcelThatThePoolIsSlowToStoreDelaysNoOtherOwners(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	pool := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var parcel hostapi.Parcel
		if err := json.NewDecoder(r.Body).Decode(&parcel); err != nil || len(parcel.Enclosed) != 1 || string(parcel.Enclosed[0].Content) != string(parcel.Owner) {
			t.Errorf("got %+v, %v", parcel, err)
		}
		if parcel.Owner == "alice" {
			close(arrived)
			<-release
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	defer pool.Close()
	client, err := transport.New(transport.Config{URLs: []string{pool.URL}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	mover, err := Open(Options{Host: "a", Client: client, CacheDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	slow := make(chan error)
	go func() {
		slow <- mover.storeTogether(t.Context(), "alice", []hostapi.Enclosure{{Content: []byte("alice")}})
	}()
	<-arrived
	if err := mover.storeTogether(t.Context(), "bob", []hostapi.Enclosure{{Content: []byte("bob")}}); err != nil {
		t.Error(err)
	}
	close(release)
	if err := <-slow; err != nil {
		t.Error(err)
	}
}
