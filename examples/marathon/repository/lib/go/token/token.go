// Package token signs and verifies tokens. lib/ts/token.ts must agree with it byte for byte.
package token

import (
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/keyring"
)

var (
	ErrMalformed = errors.New("malformed token")
	ErrSignature = errors.New("bad signature")
	ErrExpired   = errors.New("expired token")
)

var encode = base64.RawURLEncoding.EncodeToString

func Sign(ring keyring.Ring, claims tokenpb.Claims) string {
	signed := encode(claims.Marshal())
	return signed + "." + encode(ring.MAC(signed))
}

// Verify returns the claims of a token that the ring signed and that has not expired.
func Verify(ring keyring.Ring, text string, now time.Time) (none tokenpb.Claims, err error) {
	parts := strings.Split(text, ".")
	if len(parts) != 2 {
		return none, ErrMalformed
	}
	if !hmac.Equal([]byte(parts[1]), []byte(encode(ring.MAC(parts[0])))) {
		return none, ErrSignature
	}
	data, err := base64.RawURLEncoding.DecodeString(parts[0])
	if err != nil {
		return none, ErrMalformed
	}
	claims, err := tokenpb.UnmarshalClaims(data)
	if err != nil {
		return none, ErrMalformed
	}
	if claims.Expires <= now.Unix() {
		return none, ErrExpired
	}
	return claims, nil
}
