package inspect_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/inspect"
)

func ExampleNew() {
	server, _ := afterimage.NewServer(afterimage.NewSchema("example", 30), afterimage.ServerConfig{})
	inspector := inspect.New(server, inspect.Config{Authorize: func(r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		return password == "sesame"
	}})

	for _, password := range []string{"barley", "sesame"} {
		request, page := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.SetBasicAuth("staff", password)
		inspector.ServeHTTP(page, request)
		fmt.Println(http.StatusText(page.Code))
	}
	// Output:
	// Forbidden
	// OK
}
