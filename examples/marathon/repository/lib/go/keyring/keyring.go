// Package keyring holds the secrets that sign tokens.
package keyring

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"os"
)

type Ring struct {
	secret []byte
}

func Parse(text string) (Ring, error) {
	if len(text) < 8 {
		return Ring{}, errors.New("the secret needs 8 characters or more")
	}
	return Ring{[]byte(text)}, nil
}

// FromEnvironment is how a service gets its ring at start-up.
func FromEnvironment() (Ring, error) {
	return Parse(os.Getenv("TURNSTILE_SECRET"))
}

// MAC is the HMAC-SHA256 of the text.
func (r Ring) MAC(text string) []byte {
	mac := hmac.New(sha256.New, r.secret)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
