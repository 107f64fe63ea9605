package retry

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhile(t *testing.T) {
	busy := errors.New("busy")
	for _, c := range []struct {
		last  error
		tries int
		want  error
		took  time.Duration
	}{{nil, 1, nil, 0}, {nil, 3, nil, 2 * time.Hour}, {io.EOF, 3, io.EOF, 2 * time.Hour}, {nil, 9, busy, 150 * time.Minute}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 150*time.Minute)
			defer cancel()
			began, left := time.Now(), c.tries
			err := While(ctx, time.Hour, func(err error) bool { return errors.Is(err, busy) }, func() error {
				if left--; left > 0 {
					return busy
				}
				return c.last
			})
			if !errors.Is(err, c.want) || time.Since(began) != c.took {
				t.Errorf("%+v: got %v after %v", c, err, time.Since(began))
			}
		})
	}
}
