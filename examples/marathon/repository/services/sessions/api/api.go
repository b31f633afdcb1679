// Package api is the sessions service's HTTP interface.
package api

import (
	"io"
	"net/http"
	"time"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/keyring"
	"turnstile/lib/go/web"
	"turnstile/services/sessions/audit"
	"turnstile/services/sessions/introspect"
	"turnstile/services/sessions/revoke"
	"turnstile/services/sessions/store"
)

func New(sessions store.Store, ring keyring.Ring, now func() time.Time, log io.Writer) http.Handler {
	mux := http.NewServeMux()
	route := func(path string, handle func(tokenpb.Claims, *http.Request) (any, error)) {
		mux.Handle(path, web.Post(func(text string, r *http.Request) (int, any) {
			caller, err := introspect.Check(sessions, ring, text, now())
			if err != nil {
				return http.StatusUnauthorized, err.Error()
			}
			body, err := handle(caller, r)
			if err != nil {
				return http.StatusForbidden, err.Error()
			}
			return http.StatusOK, body
		}))
	}
	route("/introspect", func(caller tokenpb.Claims, _ *http.Request) (any, error) {
		return introspect.Describe(caller), nil
	})
	route("/revoke", func(caller tokenpb.Claims, r *http.Request) (any, error) {
		audit.Record(log, now(), caller, "revoke", r.FormValue("user"))
		return revoke.User(sessions, caller, r.FormValue("user"))
	})
	route("/sweep", func(caller tokenpb.Claims, _ *http.Request) (any, error) {
		if caller.Role != "admin" {
			return nil, revoke.ErrForbidden
		}
		return sessions.Sweep(now())
	})
	return mux
}
