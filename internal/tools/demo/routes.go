package demo

import (
	"embed"
	"encoding/binary"
	"io/fs"
	"net/http"
	"strconv"

	"github.com/afterimage/afterimage/inspect"
	"github.com/afterimage/afterimage/internal/server/tickcall"
)

//go:embed page
var page embed.FS

func pageRoutes() *http.ServeMux {
	files, _ := fs.Sub(page, "page") // it fails only for a malformed name
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(files))
	return mux
}

// addRoutes serves the inspector and the overlay, beneath a path that ends in a slash.
func (g *game) addRoutes(mux *http.ServeMux, path string) *http.ServeMux {
	inspector := inspect.New(g.server, inspect.Config{Name: g.nameOf, RegionURL: inspectorOf})
	mux.Handle(path+"inspect", inspector)
	mux.Handle(path+"inspect/{$}", inspector)
	mux.Handle(path+"truth", truthRoute(g))
	return mux
}

func inspectorOf(region int) string { return "/regions/" + strconv.Itoa(region) + "/inspect" }

// truthRoute answers at the next tick and bypasses the game's connection, so the overlay shows the server's present.
func truthRoute(g *game) http.HandlerFunc {
	calls := tickcall.NewQueue(g.server.Post)
	return func(w http.ResponseWriter, r *http.Request) {
		x, badX := strconv.ParseInt(r.FormValue("x"), 10, 16)
		z, badZ := strconv.ParseInt(r.FormValue("z"), 10, 16)
		if badX != nil || badZ != nil {
			http.Error(w, "x and z must be whole metres within the field", http.StatusBadRequest)
			return
		}
		poses, err := tickcall.Run(r.Context(), calls, func() []float32 { return g.posesNear(float32(x), float32(z)) })
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Cache-Control", "no-store")
		_ = binary.Write(w, binary.LittleEndian, poses) // the page may have closed
	}
}
