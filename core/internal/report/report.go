// Package report tells the world what happened. The code reports a happening
// once, and that call yields every form of it.
package report

import (
	"context"
	"log/slog"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	eventing "github.com/bellows-autoscaler/bellows/core/api/eventing/v1alpha1"
)

// maxNoteBytes is the API server's limit on an Event's note.
const maxNoteBytes = 1024

// Happening is something that happened to an object.
type Happening struct {
	Warning         bool
	Reason, Message string
	// Type is its CloudEvent type, if it has one.
	Type eventing.CloudEventType
	// Data is the CloudEvent's payload, where that is more than reason and message.
	Data any
}

// Reporter turns happenings into Kubernetes Events and log lines.
type Reporter struct {
	recorder events.EventRecorder
}

// New returns a Reporter that writes Events through recorder.
func New(recorder events.EventRecorder) *Reporter { return &Reporter{recorder: recorder} }

// Report never blocks.
func (r *Reporter) Report(obj client.Object, h Happening) {
	kind, level := corev1.EventTypeNormal, slog.LevelInfo
	if h.Warning {
		kind, level = corev1.EventTypeWarning, slog.LevelWarn
	}
	slog.Log(context.Background(), level, h.Message, "reason", h.Reason, "namespace", obj.GetNamespace(), "name", obj.GetName())
	r.recorder.Eventf(obj, nil, kind, h.Reason, h.Reason, "%s", Truncate(h.Message, maxNoteBytes))
}

// Truncate cuts text to at most limit bytes, between characters.
func Truncate(text string, limit int) string {
	const more = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(more)], "") + more
}
