package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	stripWidth = 20 // metres between borders
	margin     = 2 * runSpeed
	// lease is most of the time for which a killed server's players stand still.
	lease = 3 * time.Second
)

// A memberConfig is the first line of a member's input. It is not in the arguments, since a URL may hold a password.
type memberConfig struct {
	NATS, Fleet              string
	Number, Servers, Walkers int
}

// A regionReport is a line of a member's output. Each of its regions writes one a second.
type regionReport struct {
	URL       string
	Region    int
	Crossings int         // since the last
	Stats     regionStats `json:"Census"`
}

// A member is one of the processes that runWorld starts.
type member struct {
	url     string
	field   Field
	walkers *crowd.Crowd
	// routes is nil for a region that is not here.
	routes [maxServers]atomic.Pointer[http.ServeMux]

	mu  sync.Mutex
	out *json.Encoder
}

// RunMember is a server of runWorld, which holds the other ends of in and out. When ctx ends, it leaves its regions to
// the others. When in ends, so has the world, and it returns at once for the process to exit.
func RunMember(ctx context.Context, in io.Reader, out, log io.Writer) error {
	var c memberConfig
	if err := json.NewDecoder(in).Decode(&c); err != nil {
		return fmt.Errorf("this command is for the demo to start, and to configure: %w", err)
	}
	if c.Number < 1 || c.Number > c.Servers || c.Servers > maxServers || c.Walkers < 1 || c.Walkers > maxWalkers {
		return fmt.Errorf("there can be no server %d of %d, with %d walkers", c.Number, c.Servers, c.Walkers)
	}
	ended := make(chan error, 2)
	go func() {
		_, err := io.Copy(io.Discard, in)
		ended <- err
	}()
	go func() { ended <- (&member{out: json.NewEncoder(out)}).run(ctx, c, log) }()
	return <-ended
}

func (m *member) run(ctx context.Context, c memberConfig, log io.Writer) error {
	m.walkers = crowd.New(c.Walkers, 1)
	m.field = fieldOf(m.walkers)
	m.field.server, m.field.Borders = uint8(c.Number), borders(m.field.Side, c.Servers)
	world, err := cluster.ListenWorld(Schema, m.open, cluster.WorldConfig{
		Borders: cluster.Borders{X: m.field.Borders}, Server: serverConfig, Margin: margin,
		Entrance: func(any) geom.Vec3 { return onGround(m.field.Side/2, m.field.Side/2) },
	}, host.Config{
		Addr: "127.0.0.1:0", Handler: m, Authenticate: authenticate,
		Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError})),
	}, cluster.Config{NATS: c.NATS, Name: c.Fleet, Lease: lease})
	if err != nil {
		return err
	}
	m.url = world.URL()
	// The first to start would take every region, and then have to give them up.
	for len(world.Servers()) < c.Servers && ctx.Err() == nil {
		wait.Sleep(ctx, 20*time.Millisecond)
	}
	return world.Run(ctx)
}

// borders cuts a strip for each server. The inner ones are narrow, and players start in the middle of one.
func borders(side float32, servers int) (cuts []float32) {
	width, starting := min(stripWidth, side/float32(servers+1)), startingRegion(servers)
	for i := range servers - 1 {
		cuts = append(cuts, side/2+width*(float32(i-starting)+0.5))
	}
	return cuts
}

func startingRegion(servers int) int { return (servers - 1) / 2 }

func (m *member) open(r *cluster.Region) (func(*afterimage.Step), error) {
	field := m.field
	field.region = uint8(r.Index())
	g, err := newGame(r.Server(), field)
	if err != nil {
		return nil, err
	}
	if r.Fresh() {
		g.populate(m.walkers, r.Contains)
	}
	m.routes[r.Index()].Store(g.addRoutes(http.NewServeMux(), fmt.Sprintf("/regions/%d/", r.Index())))
	r.OnClose(func() { m.routes[r.Index()].Store(nil) })
	crossings, second := 0, int64(-1)
	return func(step *afterimage.Step) {
		g.step(step)
		for range r.Departed() {
			crossings++
		}
		if now := step.Tick / crowd.DefaultRate; now != second { // ticks may be skipped
			m.publish(regionReport{m.url, r.Index(), crossings, g.takeStats()})
			crossings, second = 0, now
		}
	}, nil
}

func (m *member) publish(report regionReport) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.out.Encode(report) // if the parent has gone, the input has ended too
}

// ServeHTTP passes a request to the region that it names.
func (m *member) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if index, ok := regionOf(r); !ok {
		http.NotFound(w, r)
	} else if routes := m.routes[index].Load(); routes == nil {
		unavailable(w, r, nil)
	} else {
		routes.ServeHTTP(w, r)
	}
}

func regionOf(r *http.Request) (index int, ok bool) {
	_, err := fmt.Sscanf(r.URL.Path, "/regions/%d/", &index)
	return index, err == nil && index >= 0 && index < maxServers
}
