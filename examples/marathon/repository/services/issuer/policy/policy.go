// Package policy decides what a new token may do, and for how long.
package policy

import (
	"fmt"
	"time"

	"turnstile/lib/go/access"
)

const (
	ordinary = time.Hour
	powerful = 10 * time.Minute
)

// Grant returns what was asked for, or all that the account holds if nothing was.
func Grant(held, asked string) (string, error) {
	if asked == "" {
		return held, nil
	}
	if !access.Allows(held, asked) {
		return "", fmt.Errorf("the account lacks the role %s", asked)
	}
	return asked, nil
}

// Lifetime is shorter for a token that could do more harm if it leaked.
func Lifetime(role string) time.Duration {
	if role == "admin" {
		return powerful
	}
	return ordinary
}
