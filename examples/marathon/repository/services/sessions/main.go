// The sessions service says whether a token is live, and revokes it.
package main

import (
	"log"
	"os"
	"time"

	"turnstile/lib/go/keyring"
	"turnstile/lib/go/sqlite"
	"turnstile/lib/go/web"
	"turnstile/services/sessions/api"
	"turnstile/services/sessions/store"
)

func main() {
	ring, err := keyring.FromEnvironment()
	if err != nil {
		log.Fatal(err)
	}
	web.Serve(api.New(store.Store{DB: sqlite.DB(os.Getenv("TURNSTILE_DB"))}, ring, time.Now, os.Stderr))
}
