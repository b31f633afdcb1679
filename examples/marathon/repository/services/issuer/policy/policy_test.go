package policy

import (
	"strings"
	"testing"
	"time"
)

func TestATokenGetsNoMoreThanItsAccountHolds(t *testing.T) {
	held := []string{"billing:*", "sessions:read"}
	for asked, want := range map[string]string{
		"":                             "billing:* sessions:read",
		"billing:read":                 "billing:read",
		"billing:read sessions:revoke": "",
		"sessions:*":                   "",
	} {
		got, err := Grant(held, strings.Fields(asked))
		if strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %v, error %v", asked, got, err)
		}
	}
}

func TestOnlyReadersGetAnHour(t *testing.T) {
	for scopes, want := range map[string]time.Duration{
		"billing:read sessions:read": time.Hour,
		"billing:read billing:write": 10 * time.Minute,
		"sessions:*":                 10 * time.Minute,
	} {
		if got := Lifetime(strings.Fields(scopes)); got != want {
			t.Errorf("%q: got %v, want %v", scopes, got, want)
		}
	}
}
