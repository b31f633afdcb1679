package introspect

import (
	"fmt"
	"testing"
	"time"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/keyring"
	"turnstile/lib/go/sqlite/sqlitetest"
	"turnstile/lib/go/token"
	"turnstile/services/sessions/store"
)

var ada = tokenpb.Claims{User: "ada", Tenant: "acme", Scopes: []string{"billing:*"}, ExpiresMs: 2000000}

func TestASignedTokenNeedsALiveSession(t *testing.T) {
	ring, _ := keyring.Parse("k2:new-secret")
	sessions := store.Store{DB: sqlitetest.Seeded(t)}
	for id, want := range map[string]error{"s1": nil, "s9": ErrRevoked, "": ErrRevoked} {
		claims := ada
		claims.Session = id
		if _, err := Check(sessions, ring, token.Sign(ring, claims), time.UnixMilli(1000000)); err != want {
			t.Errorf("%q: got %v, want %v", id, err, want)
		}
	}
}

func TestDescribe(t *testing.T) {
	if got := fmt.Sprint(Describe(ada)); got != "map[expires_ms:2000000 scopes:[billing:*] tenant:acme user:ada]" {
		t.Errorf("got %s", got)
	}
}
