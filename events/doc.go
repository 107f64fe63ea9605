// Package events is Roost's vocabulary: ids, quantities, the job spec, and the
// events that make up a pool's log. An event's JSON is a stored format, which
// docs/log-format.md describes. The package imports nothing else of Roost.
package events
