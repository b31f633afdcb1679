// Package refresh swaps a live token for a later one.
package refresh

import (
	"errors"
	"time"

	"turnstile/lib/go/token"
	"turnstile/services/issuer/accounts"
	"turnstile/services/issuer/mint"
)

var ErrSpent = errors.New("the session was revoked or already refreshed")

// Refresh ends the token's session and opens another. The account must still hold what the token does.
func Refresh(minter mint.Minter, text string, now time.Time) (string, error) {
	claims, err := token.Verify(minter.Ring, text, now)
	if err != nil {
		return "", err
	}
	account, err := accounts.ByName(minter.DB, claims.User)
	if err != nil {
		return "", err
	}
	var ended []struct{ User string }
	const end = "UPDATE sessions SET revoked = 1 WHERE token = ? AND NOT revoked RETURNING user"
	if err := minter.DB.Query(&ended, end, text); err != nil {
		return "", err
	}
	if len(ended) == 0 {
		return "", ErrSpent
	}
	return minter.Mint(account, claims.Role, now)
}
