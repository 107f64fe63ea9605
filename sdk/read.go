package sdk

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// A ReadOption changes what a read answers. The zero value changes nothing. A
// read that cannot honour one fails with [ErrInvalid].
type ReadOption struct{ name, value string }

// At asks for the answer that the pool would have given at a time.
func At(t time.Time) ReadOption { return ReadOption{"at", t.UTC().Format(time.RFC3339Nano)} }

// AtSeq asks for the answer that the pool would have given just after an event.
func AtSeq(seq events.Seq) ReadOption { return ReadOption{"at", strconv.FormatUint(uint64(seq), 10)} }

// WithAd adds the ClassAd to each job or slot.
func WithAd() ReadOption { return ReadOption{"ad", "true"} }

// get describes a read. Options without a value are left out.
func get(path string, options []ReadOption, more ...ReadOption) transport.Request {
	query := url.Values{}
	for _, option := range append(more, options...) {
		if option.value != "" {
			query.Set(option.name, option.value)
		}
	}
	return transport.Request{Path: path, Query: query}
}

func commaList[S ~string](name string, items []S) ReadOption {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return ReadOption{name, strings.Join(texts, ",")}
}

func unlessZero[N ~int | ~int64 | ~uint64](name string, number N) ReadOption {
	if number == 0 {
		return ReadOption{}
	}
	return ReadOption{name, strconv.FormatInt(int64(number), 10)}
}

func onlyIf(wanted bool, name, value string) ReadOption {
	if !wanted {
		return ReadOption{}
	}
	return ReadOption{name, value}
}

// list fetches pages as they are needed. They start small and grow, so that
// both a glance and a long list take few bytes and few calls.
func list[T any](ctx context.Context, c *Client, first transport.Request) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		request := first
		request.Query = maps.Clone(first.Query)
		for size := 100; ; size = min(10*size, api.MaxPageSize) {
			request.Query.Set("limit", strconv.Itoa(size))
			page, err := answerOf[api.Page[T]](ctx, c, request)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			request.Query.Set("after", string(page.Next))
		}
	}
}

// Collect gathers what an iterator yields, up to its first error.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}
