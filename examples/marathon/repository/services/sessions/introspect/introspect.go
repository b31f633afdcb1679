// Package introspect checks a token against the database as well as its signature.
package introspect

import (
	"errors"
	"time"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/keyring"
	"turnstile/lib/go/token"
	"turnstile/services/sessions/store"
)

var ErrRevoked = errors.New("revoked token")

// Check returns the claims of a token whose session is live.
func Check(sessions store.Store, ring keyring.Ring, text string, now time.Time) (tokenpb.Claims, error) {
	claims, err := token.Verify(ring, text, now)
	if err != nil {
		return claims, err
	}
	live, err := sessions.Live(text, now)
	if err == nil && !live {
		err = ErrRevoked
	}
	return claims, err
}

// Describe is what a client is told about its token.
func Describe(claims tokenpb.Claims) map[string]any {
	return map[string]any{"user": claims.User, "role": claims.Role, "expires": claims.Expires}
}
