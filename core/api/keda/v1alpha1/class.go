package v1alpha1

// AutoscalerClass says who sets the replicas of a ScaledObject's workload.
type AutoscalerClass string

const (
	// ClassHPA has Bellows own an HPA, and itself scale between zero and the minimum.
	ClassHPA AutoscalerClass = "hpa"
	// ClassDirect has Bellows write every count itself, with no HPA.
	ClassDirect AutoscalerClass = "direct"
	// ClassExternal only serves the metrics, to an HPA that the user owns.
	ClassExternal AutoscalerClass = "external"
	// ClassNone only reports what it would do.
	ClassNone AutoscalerClass = "none"
)

// Known reports whether c is one of the four classes.
func (c AutoscalerClass) Known() bool { return c.Acts() || c == ClassExternal || c == ClassNone }

// Acts reports whether Bellows writes replicas under c.
func (c AutoscalerClass) Acts() bool { return c == ClassHPA || c == ClassDirect }
