package api

import (
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/keyring"
	"turnstile/lib/go/sqlite/sqlitetest"
	"turnstile/lib/go/token"
	"turnstile/services/sessions/store"
)

func TestFromIntrospectionToRevocation(t *testing.T) {
	ring, _ := keyring.Parse("k2:new-secret")
	now := func() time.Time { return time.UnixMilli(1000000) }
	handler := New(store.Store{DB: sqlitetest.Seeded(t)}, ring, now, io.Discard)
	ada := tokenpb.Claims{User: "ada", Tenant: "acme", Session: "s1", Scopes: []string{"sessions:*"}, ExpiresMs: 2000000}
	bob := tokenpb.Claims{User: "bob", Tenant: "acme", Session: "s2", ExpiresMs: 1500000}
	for _, c := range []struct {
		caller tokenpb.Claims
		path   string
		status int
		body   string
	}{
		{bob, "/introspect", 200, `"tenant":"acme"`},
		{bob, "/sweep", 403, "not allowed"},
		{ada, "/sweep", 200, "1"},
		{ada, "/revoke?user=bob", 200, "1"},
		{bob, "/introspect", 401, "revoked"},
	} {
		request, got := httptest.NewRequest("POST", c.path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token.Sign(ring, c.caller))
		handler.ServeHTTP(got, request)
		if got.Code != c.status || !strings.Contains(got.Body.String(), c.body) {
			t.Errorf("%s %s: got %d %s", c.caller.User, c.path, got.Code, got.Body)
		}
	}
}
