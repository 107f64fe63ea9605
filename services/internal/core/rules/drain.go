package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Drain keeps new work off a host: from At, or else at once, and until Until, if that is set.
type Drain struct {
	Host   events.HostName `json:"host"`
	Reason string          `json:"reason,omitempty"`
	Evict  bool            `json:"evict,omitempty"`
	At     time.Time       `json:"at,omitzero"`
	Until  time.Time       `json:"until,omitzero"`
}

func (tx *Tx) drain(by events.Actor, drain *Drain) error {
	window := events.Window{At: drain.At.UTC(), Until: drain.Until.UTC(), Reason: drain.Reason, Evict: drain.Evict}
	h, err := tx.knownHost(drain.Host)
	if err = cmp.Or(err, tx.checkWindow(window)); err == nil {
		tx.giveWindow(by, h, window)
	}
	return err
}

// drainPool drains every host, and those that join before the window ends.
func (tx *Tx) drainPool(by events.Actor, window events.Window) error {
	window.At, window.Until = window.At.UTC(), window.Until.UTC()
	if err := tx.checkWindow(window); err != nil {
		return err
	}
	if window.At.Before(tx.now) {
		window.At = tx.now
	}
	tx.emit(by, &events.PoolDrained{Window: window})
	for _, h := range tx.State.Hosts() {
		tx.giveWindow(by, h, window)
	}
	return nil
}

func (tx *Tx) undrainPool(by events.Actor) {
	if tx.State.Window != nil {
		tx.emit(by, new(events.PoolUndrained))
	}
	for _, h := range tx.State.Hosts() {
		if h.Drained || h.Window != nil {
			tx.emit(by, &events.HostUndrained{Host: h.Name})
		}
	}
}

func (tx *Tx) checkWindow(window events.Window) error {
	const century = 100 * 365 * 24 * time.Hour
	switch until := window.Until; {
	case window.At.Sub(tx.now) > century:
		return invalid("at", "is more than a century away")
	case until.Sub(tx.now) > century:
		return invalid("until", "is more than a century away")
	case !until.IsZero() && !until.After(tx.now):
		return invalid("until", "is %s, which has passed", until.Format(time.RFC3339))
	case !until.IsZero() && !until.After(window.At):
		return invalid("until", "must be after the window begins, at %s", window.At.Format(time.RFC3339))
	}
	return checkLength("reason", window.Reason, maxReason)
}

func (tx *Tx) giveWindow(by events.Actor, h *projection.Host, window events.Window) {
	if !window.At.After(tx.now) {
		tx.beginDrain(by, h, window)
	} else if h.Window == nil || *h.Window != window {
		tx.emit(by, &events.HostDrainPlanned{Host: h.Name, Window: window})
	}
}

func (tx *Tx) beginDrain(by events.Actor, h *projection.Host, window events.Window) {
	if !h.Drained || h.DrainReason != window.Reason || !h.DrainedUntil.Equal(window.Until) || h.Window != nil {
		tx.emit(by, &events.HostDrained{Host: h.Name, Reason: window.Reason, Until: window.Until})
	}
	for _, c := range slices.Clone(h.Claims) {
		if c.Job != nil && (window.Evict || c.Phase != projection.Active) {
			tx.stop(by, c.Job, projection.Stop{Cause: events.CauseEvicted, Reason: string(h.Name) + " was drained"})
		}
	}
	tx.releaseUnused(h)
}

func (tx *Tx) undrain(by events.Actor, undrain *events.HostUndrained) error {
	h, err := tx.knownHost(undrain.Host)
	if err == nil && (h.Drained || h.Window != nil) {
		tx.emit(by, undrain)
	}
	return err
}

// FollowWindows begins and ends the maintenance windows that are due. It returns
// when the next is, or zero.
func (tx *Tx) FollowWindows() time.Time {
	for h := tx.State.NextDue(); h != nil; h = tx.State.NextDue() {
		if h.Due().After(tx.now) {
			return h.Due()
		}
		// No controller may have led for all of a window.
		window := h.Window
		ahead := window != nil && (window.Until.IsZero() || window.Until.After(tx.now))
		if ahead && !window.At.After(tx.now) {
			tx.beginDrain(events.ActorController, h, *window)
			tx.holdFaulty()
			continue
		}
		tx.emit(events.ActorController, &events.HostUndrained{Host: h.Name})
		if ahead {
			tx.emit(events.ActorController, &events.HostDrainPlanned{Host: h.Name, Window: *window})
		}
	}
	return time.Time{}
}
