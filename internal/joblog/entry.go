// Package joblog is HTCondor's job event log: its entries, their text and XML,
// and a way to add them to a file that is safe to repeat.
package joblog

// Code is an entry's kind, by HTCondor's number.
type Code int

// The codes that Roost writes.
const (
	Submit         Code = 0
	Execute        Code = 1
	Evicted        Code = 4
	Terminated     Code = 5
	Aborted        Code = 9
	Suspended      Code = 10
	Unsuspended    Code = 11
	Held           Code = 12
	Released       Code = 13
	NodeExecute    Code = 14
	NodeTerminated Code = 15
)
