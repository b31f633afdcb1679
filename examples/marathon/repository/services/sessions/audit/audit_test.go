package audit

import (
	"strings"
	"testing"
	"time"

	"turnstile/gen/go/tokenpb"
)

func TestALineNamesTheTenantAndTheSession(t *testing.T) {
	var log strings.Builder
	Record(&log, time.UnixMilli(1500), tokenpb.Claims{Tenant: "acme", User: "ada", Session: "s1"}, "revoke", "bob\n")
	want := `1970-01-01T00:00:01.500Z tenant="acme" user="ada" session=s1 revoke="bob\n"` + "\n"
	if log.String() != want {
		t.Errorf("got %s", log.String())
	}
}
