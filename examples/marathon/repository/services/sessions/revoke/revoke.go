// Package revoke decides who may end whose sessions.
package revoke

import (
	"errors"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/access"
	"turnstile/services/sessions/store"
)

var ErrForbidden = errors.New("not allowed to revoke another user's sessions")

// User ends a user's sessions. Anyone may end their own, and an admin anyone's.
func User(sessions store.Store, caller tokenpb.Claims, user string) (int, error) {
	if user != caller.User && !access.Allows(caller.Role, "admin") {
		return 0, ErrForbidden
	}
	return sessions.RevokeUser(user)
}
