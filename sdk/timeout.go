package sdk

import (
	"cmp"
	"time"
)

// DefaultTimeout is the deadline of a read whose [Scaler] sets no Timeout. It is
// for a client that takes its limits when it is made, and not from a context.
func DefaultTimeout() time.Duration { return cmp.Or(timeoutFromEnv(), defaultTimeout) }
