package config

import (
	"context"
	"errors"

	"github.com/roost-sched/roost/internal/patient"
)

// ErrHangs says that a reading was given up.
var ErrHangs = errors.New("reading the config has not ended: a filesystem or a command that it needs may hang")

// Patiently returns what read does, or leaves it behind soon after ctx has ended. A config is often
// on a shared filesystem. All of its use belongs in read, since [Config] opens files as it needs them.
func Patiently[T any](ctx context.Context, read func() (T, error)) (T, error) {
	value, err := patient.Call(ctx, read)
	if errors.Is(err, patient.ErrNoAnswer) {
		err = ErrHangs
	}
	return value, err
}
