package refresh

import (
	"strings"
	"testing"
	"time"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/keyring"
	"turnstile/lib/go/sqlite/sqlitetest"
	"turnstile/lib/go/token"
	"turnstile/services/issuer/mint"
)

var (
	oldRing, _ = keyring.Parse("k1:old-secret")
	ring, _    = keyring.Parse("k2:new-secret,k1:old-secret")
	now        = time.UnixMilli(1000000)
)

func bobWith(scope string) string {
	claims := tokenpb.Claims{User: "bob", Tenant: "acme", Session: "s2", Scopes: []string{scope}, ExpiresMs: 1500000}
	return token.Sign(oldRing, claims)
}

func TestARefreshMovesToTheCurrentKeyAndWorksOnce(t *testing.T) {
	minter := mint.Minter{DB: sqlitetest.Seeded(t), Ring: ring}
	if text, err := Refresh(minter, bobWith("billing:read"), now); !strings.HasPrefix(text, "v2.k2.") {
		t.Fatalf("got %q, error %v", text, err)
	}
	if _, err := Refresh(minter, bobWith("billing:read"), now); err != ErrSpent {
		t.Errorf("the second refresh gave %v", err)
	}
}

func TestAScopeThatWasTakenAwayIsNotRenewed(t *testing.T) {
	minter := mint.Minter{DB: sqlitetest.Seeded(t), Ring: ring}
	if text, err := Refresh(minter, bobWith("billing:write"), now); err == nil {
		t.Errorf("got %s", text)
	}
}
