package token

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"turnstile/gen/go/tokenpb"
	"turnstile/lib/go/keyring"
)

var (
	ring, _ = keyring.Parse("k2:new-secret,k1:old-secret")
	claims  = tokenpb.Claims{User: "ada", Tenant: "acme", Session: "s1", Scopes: []string{"billing:*"}, ExpiresMs: 2000000}
)

func TestTheSharedExample(t *testing.T) {
	example, _ := os.ReadFile("../../testdata/token.txt")
	text := strings.TrimSpace(string(example))
	if got := Sign(ring, claims); got != text {
		t.Errorf("signed %s, want %s", got, text)
	}
	if got, err := Verify(ring, text, time.UnixMilli(1999999)); !reflect.DeepEqual(got, claims) {
		t.Errorf("read %+v, error %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	good := Sign(ring, claims)
	parts := strings.Split(good, ".")
	for text, want := range map[string]error{
		good:                                     ErrExpired,
		parts[2] + "." + parts[3]:                ErrMalformed,
		"v3" + good[2:]:                          ErrMalformed,
		strings.Replace(good, ".k2.", ".k1.", 1): ErrSignature,
		"v2.k9." + parts[2] + ".":                ErrSignature,
	} {
		if _, err := Verify(ring, text, time.UnixMilli(2000000)); err != want {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}
