// Package accounts looks up who may sign in.
package accounts

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"turnstile/lib/go/sqlite"
)

var ErrUnknown = errors.New("unknown or disabled account")

type Account struct {
	User string
	Role string
}

// ByKey finds the account that an API key belongs to.
func ByKey(db sqlite.DB, key string) (Account, error) {
	return find(db, "key_hash = ?", fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
}

func ByName(db sqlite.DB, user string) (Account, error) {
	return find(db, "user = ?", user)
}

func find(db sqlite.DB, condition string, args ...any) (Account, error) {
	var rows []Account
	if err := db.Query(&rows, "SELECT user, role FROM accounts WHERE NOT disabled AND "+condition, args...); err != nil {
		return Account{}, err
	}
	if len(rows) == 0 {
		return Account{}, ErrUnknown
	}
	return rows[0], nil
}
