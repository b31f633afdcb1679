// Package web holds what the Go services' HTTP handlers share.
package web

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
)

// Post adapts a function of the bearer's credential, which returns a status and a body for JSON.
func Post(handle func(bearer string, r *http.Request) (int, any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, body := http.StatusMethodNotAllowed, any("use POST")
		if r.Method == http.MethodPost {
			status, body = handle(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		json.NewEncoder(w).Encode(body)
	}
}

// Serve listens on the loopback at $PORT, or any free port, and prints its URL.
func Serve(handler http.Handler) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, handler))
}
