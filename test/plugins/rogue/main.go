// Command rogue is a plugin that misbehaves. What follows "bellows-scaler-" in
// the name of its file is both its vice and its trigger type. It uses no SDK,
// which would not let it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
)

var (
	vice = strings.TrimPrefix(filepath.Base(os.Args[0]), "bellows-scaler-")
	// stderr is the real one, which go-plugin replaces.
	stderr = os.Stderr
)

func main() {
	if vice != "ignores-parent" {
		go func() {
			_, _ = io.Copy(io.Discard, os.NewFile(3, "parent"))
			os.Exit(0)
		}()
	}
	version := uint(1)
	switch vice {
	case "exits":
		fmt.Fprintln(stderr, "cannot find libqueue.so")
		os.Exit(3)
	case "garbage":
		for {
			fmt.Println("Welcome to \xff\x1b[2J something else")
		}
	case "silent":
		time.Sleep(time.Hour)
	case "protocol-2":
		version = 2
	case "floods-log":
		go func() {
			for {
				fmt.Fprintf(stderr, `{"@message":7,"@level":[],"padding":"%0500d"}`+"\n", 0)
			}
		}()
	case "forks":
		grandchild := exec.Command("sleep", "600")
		grandchild.Stderr = stderr
		if grandchild.Start() == nil {
			fmt.Fprintf(stderr, `{"msg":"forked","pid":%d}`+"\n", grandchild.Process.Pid)
		}
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{ProtocolVersion: version, MagicCookieKey: "BELLOWS_PLUGIN", MagicCookieValue: "scaler"},
		Plugins:         plugin.PluginSet{"scaler": registration{}},
		Logger:          hclog.NewNullLogger(),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(proto.Name)}))...)
		},
	})
}

type registration struct{ plugin.NetRPCUnsupportedPlugin }

func (registration) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	scalerv1.RegisterScalerServer(server, scaler{})
	return nil
}

func (registration) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}

// gigabyte is never written to, so it takes no memory and no memory limit stops it.
var gigabyte [1 << 30]byte

type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if _, ok := message.(*scalerv1.GetMetricsResponse); ok && vice == "huge" {
		return mem.BufferSlice{mem.SliceBuffer(gigabyte[:])}, nil
	}
	return c.CodecV2.Marshal(message)
}
