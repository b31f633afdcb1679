// Package mint opens sessions.
package mint

import (
	"time"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/keyring"
	"turnstile/lib/go/sqlite"
	"turnstile/lib/go/token"
	"turnstile/services/issuer/accounts"
	"turnstile/services/issuer/policy"
)

type Minter struct {
	DB   sqlite.DB
	Ring keyring.Ring
}

// Mint records a new session for the account, and returns its token.
func (m Minter) Mint(account accounts.Account, asked string, now time.Time) (string, error) {
	role, err := policy.Grant(account.Role, asked)
	if err != nil {
		return "", err
	}
	claims := tokenpb.Claims{User: account.User, Role: role, Expires: now.Add(policy.Lifetime(role)).Unix()}
	text := token.Sign(m.Ring, claims)
	const insert = "INSERT OR IGNORE INTO sessions (token, user, expires) VALUES (?, ?, ?)"
	if err := m.DB.Exec(insert, text, claims.User, claims.Expires); err != nil {
		return "", err
	}
	return text, nil
}
