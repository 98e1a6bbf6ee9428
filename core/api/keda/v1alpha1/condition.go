package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionType names one aspect of an object's state.
type ConditionType string

// The first four are present, in this order, on every ScaledObject and ScaledJob.
const (
	ConditionReady     ConditionType = "Ready"
	ConditionActive    ConditionType = "Active"
	ConditionFallback  ConditionType = "Fallback"
	ConditionPaused    ConditionType = "Paused"
	ConditionHPAActive ConditionType = "HPAActive"
	// ConditionReplicasContested is present while something else keeps overwriting the replicas.
	ConditionReplicasContested ConditionType = "ReplicasContested"
)

// Condition is one aspect of an object's state. Unlike the standard
// Kubernetes condition, it has no time and no generation.
type Condition struct {
	// Type is the aspect, such as Ready.
	Type ConditionType `json:"type"`
	// Status is True, False or Unknown.
	Status metav1.ConditionStatus `json:"status"`
	// Reason is the cause in one word, for programs.
	Reason string `json:"reason,omitempty"`
	// Message is the cause and the cure, for people.
	Message string `json:"message,omitempty"`
}

// IsTrue reports whether the status is True.
func (c Condition) IsTrue() bool { return c.Status == metav1.ConditionTrue }

// IsFalse reports whether the status is False, which is not the same as not True.
func (c Condition) IsFalse() bool { return c.Status == metav1.ConditionFalse }

// Conditions holds at most one condition of each type.
type Conditions []Condition

// Get returns the condition of that type, with status Unknown if there is none.
func (cs Conditions) Get(t ConditionType) Condition {
	for _, c := range cs {
		if c.Type == t {
			return c
		}
	}
	return Condition{Type: t, Status: metav1.ConditionUnknown}
}

// Set replaces the condition of c's type where it stands, or appends c.
func (cs *Conditions) Set(c Condition) {
	for i := range *cs {
		if (*cs)[i].Type == c.Type {
			(*cs)[i] = c
			return
		}
	}
	*cs = append(*cs, c)
}
