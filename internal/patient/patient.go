// Package patient makes calls that a dead filesystem may block. Nothing can interrupt
// such a call, so it is made in a goroutine that can be left behind.
package patient

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// Reading is how long a process waits for its settings and credentials.
	Reading = 2 * time.Minute
	// grace is how long a call that is no longer wanted has to end by itself.
	grace = 2 * time.Second
)

// ErrNoAnswer says that a call was left behind.
var ErrNoAnswer = errors.New("the filesystem does not answer")

// Call returns what work does, or ErrNoAnswer soon after ctx has ended.
func Call[T any](ctx context.Context, work func() (T, error)) (T, error) {
	done := begin(work)
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		return await(done, grace)
	}
}

// Within returns what work does, or ErrNoAnswer if that takes too long.
func Within[T any](patience time.Duration, work func() (T, error)) (T, error) {
	return await(begin(work), patience)
}

// Do is [Within] for work that has no result.
func Do(patience time.Duration, work func() error) error {
	_, err := Within(patience, func() (struct{}, error) { return struct{}{}, work() })
	return err
}

type outcome[T any] struct {
	value T
	err   error
}

func begin[T any](work func() (T, error)) <-chan outcome[T] {
	done := make(chan outcome[T], 1)
	go func() {
		value, err := work()
		done <- outcome[T]{value, err}
	}()
	return done
}

func await[T any](done <-chan outcome[T], patience time.Duration) (none T, _ error) {
	select {
	case result := <-done:
		return result.value, result.err
	case <-time.After(patience):
		return none, ErrNoAnswer
	}
}

var readings singleflight.Group

// ReadFile gives up after [Reading], or soon after ctx has ended. However often a file is tried, it blocks
// one thread. The content must not be changed.
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, Reading)
	defer cancel()
	content, err := Call(ctx, func() ([]byte, error) {
		shared, err, _ := readings.Do(path, func() (any, error) { return os.ReadFile(path) })
		content, _ := shared.([]byte)
		return content, err
	})
	if errors.Is(err, ErrNoAnswer) {
		err = fmt.Errorf("read %s: %w", path, err)
	}
	return content, err
}
