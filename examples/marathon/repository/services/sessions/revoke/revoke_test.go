package revoke

import (
	"testing"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/sqlite/sqlitetest"
	"turnstile/services/sessions/store"
)

func TestWhoMayRevokeBob(t *testing.T) {
	for _, c := range []struct {
		tenant, user, scope string
		revoked             int
		err                 error
	}{
		{"acme", "bob", "billing:read", 2, nil},
		{"acme", "ada", "sessions:*", 2, nil},
		{"acme", "ada", "billing:*", 0, ErrForbidden},
		{"globex", "ada", "sessions:*", 0, nil},
	} {
		caller := tokenpb.Claims{Tenant: c.tenant, User: c.user, Scopes: []string{c.scope}}
		if n, err := User(store.Store{DB: sqlitetest.Seeded(t)}, caller, "bob"); n != c.revoked || err != c.err {
			t.Errorf("%+v: revoked %d, error %v", caller, n, err)
		}
	}
}
