package store

import (
	"context"
	"errors"
	"testing"
	"time"
)

func campaign(t *testing.T, j *Store, name string, limit time.Duration) (*Term, error) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	timer := time.AfterFunc(limit, cancel)
	defer timer.Stop()
	term, err := j.Campaign(ctx, "controller", name)
	if err == nil {
		t.Cleanup(term.Resign)
	}
	return term, err
}

func TestALiveHolderKeepsItsOfficeUntilItResigns(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	holder := must(campaign(t, s.open(t), "a", time.Minute))(t)
	if _, err := campaign(t, s.open(t), "a", leaseLength+leaseRenewal); !errors.Is(err, context.Canceled) || !holder.Valid() {
		t.Fatalf("a rival of the same name got %v, and the term is valid: %v", err, holder.Valid())
	}
	holder.Resign()
	if holder.Valid() {
		t.Error("the term is valid after its end")
	}
	must(campaign(t, s.open(t), "b", leaseLength))(t)
}

func TestARestartedHolderTakesItsOfficeBackAtOnce(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	dying := s.open(t)
	must(campaign(t, dying, "a", time.Minute))(t)
	dying.nc.Close()
	must(campaign(t, s.open(t), "a", leaseLength))(t)
}

func TestAnotherWaitsUntilTheLeaseHasLapsed(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	cutOff := s.open(t)
	old := must(campaign(t, cutOff, "a", time.Minute))(t)
	cutOff.nc.Close()
	if next := must(campaign(t, s.open(t), "b", time.Minute))(t); old.Valid() || !next.Valid() {
		t.Errorf("the old term is valid: %v; the new one: %v", old.Valid(), next.Valid())
	}
	<-old.Done()
}

func TestAnOfficeCanBeWonAfterNATSRestarts(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	j := s.open(t)
	s.stop()
	s.start(t)
	must(campaign(t, j, "a", time.Minute))(t)
}
