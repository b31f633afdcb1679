package accounts

import (
	"reflect"
	"testing"

	"turnstile/lib/go/sqlite/sqlitetest"
)

func TestAKeyGivesItsTenantAndScopes(t *testing.T) {
	got, err := ByKey(sqlitetest.Seeded(t), "acme-ada")
	want := Account{Tenant: "acme", User: "ada", Scopes: []string{"billing:*", "sessions:*"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, error %v", got, err)
	}
}

func TestNamesakesAreKeptApart(t *testing.T) {
	got, err := ByName(sqlitetest.Seeded(t), "globex", "ada")
	if !reflect.DeepEqual(got.Scopes, []string{"billing:read"}) {
		t.Errorf("got %+v, error %v", got, err)
	}
}

func TestUnknownAndDisabledAccounts(t *testing.T) {
	db := sqlitetest.Seeded(t)
	for _, key := range []string{"", "acme-eve", "globex-bob"} {
		if _, err := ByKey(db, key); err != ErrUnknown {
			t.Errorf("%q: got %v", key, err)
		}
	}
}
