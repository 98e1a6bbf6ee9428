package sdk

import (
	"context"
	"time"
)

// A Scaler is one opened trigger. Metric, Target and Read are required. Its
// functions are called concurrently, and should return when their context ends.
type Scaler struct {
	// Metric names what is measured. As in KEDA, each of / . : % ( ) becomes a dash.
	Metric string
	// Target is the value that one replica or Job handles.
	Target float64

	// Read measures the source once. If it cannot, it returns an error and never
	// 0, which would scale the workload in. It need not retry.
	Read func(ctx context.Context) (Reading, error)
	// IsActive, if set, answers "is there work?" more cheaply than Read, and agrees with it.
	IsActive func(ctx context.Context) (bool, error)
	// Watch, if set, calls changed whenever Read may have a new answer, until ctx
	// ends or the source is lost. The SDK calls Read and sends what differs. Call
	// changed once after subscribing, too. The type needs the option [Watches].
	Watch func(ctx context.Context, changed func()) error
	// Close, if set, is called once, when the trigger is gone, changed or long
	// unused. It waits for the calls in flight, except one that is still running
	// ten seconds after its context ended.
	Close func() error

	// Hosts are all that Read contacts, each as "host:port", or "host" if there is no
	// port. Nil means "unknown", and such a trigger is refused credentials that are
	// limited to certain hosts. A scaler that uses no network says []string{}.
	Hosts []string
	// Need, if set, asks the core for a cloud credential, which [CredentialFrom]
	// then returns. The core gives its own identity only if Hosts is set too.
	Need Need
	// Timeout is the deadline for each read. Zero means 3 seconds, or as many
	// milliseconds as the plugin's variable KEDA_HTTP_DEFAULT_TIMEOUT says.
	Timeout time.Duration
	// CountsInFlight promises that every Reading has Counts.
	CountsInFlight bool
	// Warnings are shown to the user, and do not stop the trigger.
	Warnings []Warning
}

// A Reading is the state of a source at one moment.
type Reading struct {
	// Value is the total for the whole workload. Infinity asks for the most
	// replicas allowed. NaN fails the read, as [NoData] does.
	Value float64
	// Active says that there is work, so the workload must run. By convention:
	// Value is strictly above the trigger's activation threshold.
	Active bool
	// NoData says why the source had no data, where the trigger's own keys ask
	// to take that as 0. Without such keys, return a [NoData] error.
	NoData string
	// Counts, if set, splits the backlog.
	Counts *Counts
	// Estimate marks Value as approximate, beyond the source's usual delay.
	Estimate bool
	// Target, if above 0, replaces the Scaler's.
	Target float64
}

// Counts tells work that waits from work that a consumer has taken and not finished.
type Counts struct {
	Waiting, InFlight float64
}

// A Warning is something that works but is probably not what the user meant.
type Warning struct {
	// Parameter is the key at fault, or empty.
	Parameter string
	// Message is shown after the key and a colon.
	Message string
}

// Owner is the object that a trigger belongs to. A config struct gets it through
// a field of this type. Equal triggers in a namespace share one Scaler and one
// read only if their config has no such field. KEDA gives no Kind and no UID.
type Owner struct {
	Kind, Namespace, Name, UID string
}
