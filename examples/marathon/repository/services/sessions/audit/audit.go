// Package audit writes one line for each thing that a caller did.
package audit

import (
	"fmt"
	"io"
	"time"

	"turnstile/gen/go/tokenpb"
)

const stamp = "2006-01-02T15:04:05Z"

// Record quotes what came from outside, so that nobody can forge a line.
func Record(log io.Writer, at time.Time, caller tokenpb.Claims, action, target string) {
	when := at.UTC().Format(stamp)
	fmt.Fprintf(log, "%s user=%q role=%s %s=%q\n", when, caller.User, caller.Role, action, target)
}
