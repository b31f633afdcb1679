// Package api is the issuer's HTTP interface.
package api

import (
	"net/http"
	"time"

	"turnstile/lib/go/keyring"
	"turnstile/lib/go/sqlite"
	"turnstile/lib/go/web"
	"turnstile/services/issuer/accounts"
	"turnstile/services/issuer/mint"
	"turnstile/services/issuer/refresh"
)

func New(db sqlite.DB, ring keyring.Ring, now func() time.Time) http.Handler {
	minter, mux := mint.Minter{DB: db, Ring: ring}, http.NewServeMux()
	mux.Handle("/login", web.Post(func(key string, r *http.Request) (int, any) {
		account, err := accounts.ByKey(db, key)
		if err != nil {
			return http.StatusUnauthorized, "unknown key"
		}
		return answer(minter.Mint(account, r.URL.Query().Get("role"), now()))
	}))
	mux.Handle("/refresh", web.Post(func(text string, _ *http.Request) (int, any) {
		return answer(refresh.Refresh(minter, text, now()))
	}))
	return mux
}

func answer(text string, err error) (int, any) {
	if err != nil {
		return http.StatusForbidden, err.Error()
	}
	return http.StatusOK, map[string]string{"token": text}
}
