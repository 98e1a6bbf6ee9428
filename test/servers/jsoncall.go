package servers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// callJSON sends input, and decodes the reply into output. Either may be nil.
func callJSON(ctx context.Context, method, url string, header http.Header, input, output any) error {
	var body []byte
	if input != nil {
		body = must(json.Marshal(input))
	}
	reply, err := sendHTTP(ctx, method, url, header, body)
	if err != nil || output == nil || len(reply) == 0 {
		return err
	}
	return json.Unmarshal(reply, output)
}

func sendHTTP(ctx context.Context, method, url string, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// A kept connection would break the first call after a restart.
	request.Header, request.Close = header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s answers %s: %s", method, url, response.Status, reply)
	}
	return reply, err
}
