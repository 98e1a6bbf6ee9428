// Package grpcsource makes a gRPC call through an [httpsource.Client], so that the call has
// that client's proxy, address guard, size limit and redaction. Messages are encoded protobuf.
package grpcsource

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

// prefixBytes precede each message: a flag for compression, and the length.
const prefixBytes = 5

var errNotGRPC = errors.New("the answer is not a whole gRPC reply; check the address, and that any proxy on the way passes gRPC")

// Call sends one message to a method such as /package.Service/Method, and returns those of the reply that are not empty.
// The client needs [httpsource.Options.OnlyHTTP2]. If the server rejects the request, the error blames parameter.
func Call(ctx context.Context, client *httpsource.Client, method string, message []byte, parameter string) ([][]byte, error) {
	response, err := client.Send(ctx, httpsource.Request{
		Method: http.MethodPost, Path: method,
		Header: httpsource.Headers{"Content-Type": "application/grpc", "TE": "trailers"},
		Body:   append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...),
	})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(response.Err(), statusOf(response, parameter)); err != nil {
		return nil, err
	}
	return splitMessages(response.Body)
}

// splitMessages returns the messages of a reply's body that are not empty.
func splitMessages(body []byte) ([][]byte, error) {
	var messages [][]byte
	for rest := body; len(rest) > 0; {
		if len(rest) < prefixBytes || rest[0] != 0 || int64(binary.BigEndian.Uint32(rest[1:])) > int64(len(rest)-prefixBytes) {
			return nil, errNotGRPC
		}
		end := prefixBytes + int(binary.BigEndian.Uint32(rest[1:]))
		if end > prefixBytes {
			messages = append(messages, rest[prefixBytes:end])
		}
		rest = rest[end:]
	}
	return messages, nil
}

// statusOf returns the call's error. A reply with no messages may have its status among the headers.
func statusOf(response *httpsource.Response, parameter string) error {
	field := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	number, err := strconv.ParseUint(field("Grpc-Status"), 10, 32)
	if err != nil {
		return errNotGRPC
	}
	text, _ := url.PathUnescape(field("Grpc-Message"))
	switch code, reason := codes.Code(number), response.Quote(text); code {
	case codes.OK:
		return nil
	case codes.InvalidArgument:
		return sdk.Invalid(parameter, "the server rejects it: %s", reason)
	case codes.Unauthenticated, codes.PermissionDenied:
		return sdk.Unauthenticated("the server refuses the login (%s); check the trigger's credentials and their rights", reason)
	case codes.NotFound:
		return sdk.NotFound("the server lacks what the trigger names: %s", reason)
	default:
		return fmt.Errorf("the call failed with %s: %s", code, reason)
	}
}

// Field returns the encoded value of a message's field, without the length if it has one. It is nil if the field is absent.
func Field(message []byte, number protowire.Number, kind protowire.Type) (value []byte, err error) {
	for len(message) > 0 {
		foundNumber, foundKind, length := protowire.ConsumeField(message)
		if length < 0 || foundNumber == number && foundKind != kind {
			return nil, errNotGRPC
		}
		if foundNumber == number {
			_, _, tagLength := protowire.ConsumeTag(message)
			if value = message[tagLength:length]; kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
		}
		message = message[length:]
	}
	return value, nil
}

// AppendBytes adds a field that holds bytes, text or a message.
func AppendBytes(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

// AppendVarint adds a field that holds a whole number.
func AppendVarint(message []byte, number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.VarintType), value)
}
