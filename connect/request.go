package connect

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/afterimage/afterimage/internal/transport/join"
)

// RefusedError is a server's refusal of a join.
type RefusedError struct {
	// Status is the HTTP status: 403 from Authenticate, 409 for another schema or version, 429 for too much from one
	// address, 503 when full, stopping or asking to try again.
	Status int
	// Reason is fit to show to the player.
	Reason string
}

func (e *RefusedError) Error() string { return "the server refused: " + e.Reason }

func (d Dialer) httpClient() *http.Client { return cmp.Or(d.HTTPClient, join.Client) }

func (d Dialer) post(request *http.Request) (*join.Reply, error) {
	response, err := d.httpClient().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return readReply(response)
}

func (d Dialer) newRequest(ctx context.Context, serverURL string, hello []byte) (*http.Request, error) {
	base, err := url.Parse(serverURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("%q is not a server's URL, such as http://localhost:7777", serverURL)
	}
	body, err := join.Marshal(join.Request{Hello: hello})
	if err != nil {
		return nil, fmt.Errorf("the hello is not JSON: %w", err)
	}
	base.RawQuery = strings.ReplaceAll(base.RawQuery, " ", "%20") // as browsers do; a raw one would break the request line
	route := base.JoinPath(join.Path).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if d.Header != nil {
		request.Header = d.Header.Clone()
	}
	request.Header.Set("Content-Type", join.ContentType)
	request.Close = true // an idle connection would cost the server a socket for each player
	return request, nil
}

func readReply(response *http.Response) (*join.Reply, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, join.MaxBody+1))
	if err != nil {
		return nil, fmt.Errorf("reading the server's reply: %w", err)
	}
	if len(body) > join.MaxBody {
		return nil, fmt.Errorf("the server's reply exceeds %d bytes", join.MaxBody)
	}
	if response.StatusCode != http.StatusOK {
		var refusal join.Refusal
		if json.Unmarshal(body, &refusal) != nil || refusal.Reason == "" {
			refusal.Reason = fmt.Sprintf("HTTP %s from %s, with the text %.100q",
				response.Status, pathOf(response), bytes.TrimSpace(body))
		}
		return nil, &RefusedError{Status: response.StatusCode, Reason: refusal.Reason}
	}
	var reply join.Reply
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("the reply is not from a join route: %w", err)
	}
	return &reply, nil
}

func pathOf(response *http.Response) string {
	if response.Request == nil {
		return "the join route"
	}
	return response.Request.URL.Path
}
