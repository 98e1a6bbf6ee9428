package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
)

// CloudEventSource sends the events of its own namespace to a destination.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Active",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].status`
type CloudEventSource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec CloudEventSourceSpec `json:"spec"`
	// +optional
	Status CloudEventSourceStatus `json:"status,omitzero"`
}

// CloudEventSourceList is a list of CloudEventSource objects.
//
// +kubebuilder:object:root=true
type CloudEventSourceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []CloudEventSource `json:"items"`
}

// ClusterCloudEventSource sends the events of every namespace to a destination.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Active",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].status`
type ClusterCloudEventSource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec CloudEventSourceSpec `json:"spec"`
	// +optional
	Status CloudEventSourceStatus `json:"status,omitzero"`
}

// ClusterCloudEventSourceList is a list of ClusterCloudEventSource objects.
//
// +kubebuilder:object:root=true
type ClusterCloudEventSourceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ClusterCloudEventSource `json:"items"`
}

// CloudEventSourceSpec says which events go where.
type CloudEventSourceSpec struct {
	// ClusterName goes into each event's source and subject. Defaults to the autoscaler's --cluster-name.
	ClusterName string      `json:"clusterName,omitempty"`
	Destination Destination `json:"destination"`
	// AuthenticationRef names the credentials that the destination is logged in to with.
	AuthenticationRef *keda.AuthenticationRef `json:"authenticationRef,omitempty"`
	// +optional
	EventSubscription EventSubscription `json:"eventSubscription,omitzero"`
}

// Destination is where events go. If both are set, only http is used.
type Destination struct {
	HTTP                *CloudEventHTTP          `json:"http,omitempty"`
	AzureEventGridTopic *AzureEventGridTopicSpec `json:"azureEventGridTopic,omitempty"`
}

// CloudEventHTTP is an endpoint that takes CloudEvents in binary mode.
type CloudEventHTTP struct {
	URI string `json:"uri"`
}

// AzureEventGridTopicSpec is an Azure Event Grid topic.
type AzureEventGridTopicSpec struct {
	Endpoint string `json:"endpoint"`
}

// EventSubscription filters events by type. Set at most one of its lists.
type EventSubscription struct {
	// IncludedEventTypes are the only types that are sent.
	IncludedEventTypes []CloudEventType `json:"includedEventTypes,omitempty"`
	// ExcludedEventTypes are the types that are not sent.
	ExcludedEventTypes []CloudEventType `json:"excludedEventTypes,omitempty"`
}

// CloudEventSourceStatus says whether events are being delivered.
type CloudEventSourceStatus struct {
	Conditions keda.Conditions `json:"conditions,omitempty"`
	// DroppedEvents counts the events that were lost because too many were waiting.
	DroppedEvents int64 `json:"droppedEvents,omitempty"`
	// RejectedEvents counts the events that the destination refused for good.
	RejectedEvents int64 `json:"rejectedEvents,omitempty"`
}
