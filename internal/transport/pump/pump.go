// Package pump forwards to package wait.
package pump

import (
	"context"
	"time"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

// Sleep is [wait.Sleep].
func Sleep(ctx context.Context, duration time.Duration) { wait.Sleep(ctx, duration) }
