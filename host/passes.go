package host

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	passLifetime = time.Minute
	minKeySize   = 32
)

// Passes lets a matchmaker admit players to a server without talking to it. Both make one from the same key and
// server name: the matchmaker calls Issue, and the server sets Config.Authenticate to the method of that name.
type Passes struct {
	key    []byte
	server string

	mu    sync.Mutex
	used  map[string]time.Time // until they expire
	swept time.Time
}

type pass struct {
	ID      string    `json:"id"`
	Server  string    `json:"server"`
	Player  string    `json:"player"`
	Room    string    `json:"room,omitempty"`
	Expires time.Time `json:"expires"`
}

// NewPasses takes a secret of at least 32 random bytes, and a name that no other server with that secret has.
func NewPasses(key []byte, server string) (*Passes, error) {
	if len(key) < minKeySize {
		return nil, fmt.Errorf("host: the key has %d bytes; it needs at least %d", len(key), minKeySize)
	}
	return &Passes{key: append([]byte(nil), key...), server: server, used: map[string]time.Time{}}, nil
}

// Issue returns a pass that is good for one join request within a minute, in the header "Authorization: Bearer PASS".
// player is any text. The client can read it, but not change it.
func (p *Passes) Issue(player string) string { return p.IssueForRoom(player, "") }

// IssueForRoom is Issue for a pass that admits to one room only. An empty name means any room.
func (p *Passes) IssueForRoom(player, room string) string {
	fields, _ := json.Marshal(pass{rand.Text(), p.server, player, room, time.Now().Add(passLifetime)}) // cannot fail
	body := base64.RawURLEncoding.EncodeToString(fields)
	return body + "." + p.sign(body)
}

// Authenticate spends the request's pass. Its data is the string that was given to Issue.
func (p *Passes) Authenticate(r *http.Request) (player any, err error) {
	body, signature, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), ".")
	if !hmac.Equal([]byte(signature), []byte(p.sign(body))) {
		return nil, errors.New("the pass is missing, or not from this server's matchmaker")
	}
	var verified pass
	fields, err := base64.RawURLEncoding.DecodeString(body)
	if err != nil || json.Unmarshal(fields, &verified) != nil || verified.Server != p.server {
		return nil, errors.New("the pass is for another server")
	}
	if verified.Room != "" && verified.Room != r.URL.Query().Get(roomKey) {
		return nil, errors.New("the pass is for another room")
	}
	if _, resuming := Resuming(r); resuming {
		return verified.Player, nil // with the old pass; the session's secret is what admits it
	}
	if err := p.spend(verified); err != nil {
		return nil, err
	}
	return verified.Player, nil
}

func (p *Passes) sign(body string) string {
	mac := hmac.New(sha256.New, p.key)
	mac.Write([]byte("afterimage pass." + body))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (p *Passes) spend(verified pass) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Sub(p.swept) > passLifetime {
		p.swept = now
		maps.DeleteFunc(p.used, func(_ string, expires time.Time) bool { return now.After(expires) })
	}
	if now.After(verified.Expires) {
		return errors.New("the pass has expired")
	}
	if _, used := p.used[verified.ID]; used {
		return errors.New("the pass has been used")
	}
	p.used[verified.ID] = verified.Expires
	return nil
}
