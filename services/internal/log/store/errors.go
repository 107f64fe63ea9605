package store

import "errors"

var (
	// ErrFenced says that another writer has appended. Nothing was stored.
	ErrFenced = errors.New("another writer has appended to the log")
	// ErrFull says that there is no room. Nothing was stored, and the same
	// writer may try again.
	ErrFull = errors.New("the log's disk is full")
)
