package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// A target is the server that a command joins.
type target struct {
	URL    string   `arg:"" help:"A server of your own, such as http://localhost:7777."`
	Header []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for joining, such as credentials."`
}

func (t *target) parse() (*url.URL, http.Header, error) {
	base, err := url.Parse(t.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, nil, fmt.Errorf("%q is not a server's URL, such as http://localhost:7777", t.URL)
	}
	header := http.Header{}
	for _, line := range t.Header {
		name, value, ok := strings.Cut(line, ":")
		if !ok || name == "" {
			return nil, nil, errors.New("--header needs a name, a colon and a value")
		}
		header.Add(name, strings.TrimSpace(value))
	}
	return base, header, nil
}
