package events

import (
	"math"
	"strconv"
	"time"
)

// Megabytes is an amount of memory, in MiB.
type Megabytes int64

// Short gives a size such as 512M or 1.9G. It rounds down, so that it never
// shows more as free than there is.
func (m Megabytes) Short() string {
	const gigabyte = 1024
	if m < gigabyte {
		return strconv.FormatInt(int64(m), 10) + "M"
	}
	return strconv.FormatFloat(float64(m*10/gigabyte)/10, 'f', -1, 64) + "G"
}

// Kilobytes is an amount of disk, in KiB.
type Kilobytes int64

// Amount is a quantity of a concurrency limit. It may be a fraction.
type Amount float64

// Seconds is a length of time.
type Seconds float64

// Duration converts to a [time.Duration], at most about a century, so that
// adding it to a time cannot overflow.
func (s Seconds) Duration() time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(math.Min(float64(s), century) * float64(time.Second))
}
