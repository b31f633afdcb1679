// The issuer exchanges API keys for tokens.
package main

import (
	"log"
	"os"
	"time"

	"turnstile/lib/go/keyring"
	"turnstile/lib/go/sqlite"
	"turnstile/lib/go/web"
	"turnstile/services/issuer/api"
)

func main() {
	ring, err := keyring.FromEnvironment()
	if err != nil {
		log.Fatal(err)
	}
	web.Serve(api.New(sqlite.DB(os.Getenv("TURNSTILE_DB")), ring, time.Now))
}
