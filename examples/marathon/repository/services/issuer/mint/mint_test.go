package mint

import (
	"testing"
	"time"

	"turnstile/lib/go/keyring"
	"turnstile/lib/go/sqlite/sqlitetest"
	"turnstile/lib/go/token"
	"turnstile/services/issuer/accounts"
)

var (
	ring, _ = keyring.Parse("k2:new-secret")
	now     = time.UnixMilli(1000123)
	ada     = accounts.Account{Tenant: "acme", User: "ada", Scopes: []string{"billing:*"}}
)

func TestATokenNamesARecordedSession(t *testing.T) {
	minter := Minter{sqlitetest.Seeded(t), ring}
	text, _ := minter.Mint(ada, []string{"billing:read"}, now)
	claims, err := token.Verify(ring, text, now)
	if claims.Tenant != "acme" || claims.ExpiresMs != 4600123 {
		t.Fatalf("got %+v, error %v", claims, err)
	}
	var rows []struct{ User string }
	err = minter.DB.Query(&rows, "SELECT user FROM sessions WHERE id = ? AND expires_ms = 4600123", claims.Session)
	if len(rows) != 1 {
		t.Errorf("rows %v, error %v", rows, err)
	}
}

func TestSignInsAtOneMomentGetSessionsOfTheirOwn(t *testing.T) {
	minter := Minter{sqlitetest.Seeded(t), ring}
	first, _ := minter.Mint(ada, nil, now)
	if second, err := minter.Mint(ada, nil, now); err != nil || first == second {
		t.Errorf("got %s and %s, error %v", first, second, err)
	}
}
