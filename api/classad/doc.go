// Package classad implements HTCondor's ClassAd language: it parses, prints and
// evaluates the expressions in which jobs and hosts state what they want.
//
// Evaluation is total and pure. It gives a Value, never a Go error, and depends
// on nothing but the expression and its Env: there is no I/O, real clock or
// hidden randomness. Each evaluation has a fixed budget of work and memory, past
// which its result is the error value, so untrusted expressions are safe to run.
package classad
