package e2e

import (
	"slices"
	"strconv"
	"testing"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

func TestRedisWakesGrowsAndRestsItsWorkers(t *testing.T) {
	t.Parallel()
	// A layout returns a node that takes writes, and what to replace in its examples.
	for name, layout := range map[string]func(*testing.T) (*servers.RedisNode, []string){
		"redis": func(t *testing.T) (*servers.RedisNode, []string) {
			node := servers.Redis(t)
			return node, []string{"redis.queues.svc:6379", node.Address}
		},
		"redis-cluster": func(t *testing.T) (*servers.RedisNode, []string) {
			masters, _ := servers.RedisCluster(t)
			return masters[0], []string{"redis-0.redis.queues.svc:6379", masters[0].Address, "redis-1.redis.queues.svc:6379", masters[1].Address}
		},
		"redis-sentinel": func(t *testing.T) (*servers.RedisNode, []string) {
			master := servers.Redis(t)
			return master, []string{
				"redis-0.redis.queues.svc:26379", servers.RedisSentinel(t, "main", master).Address,
				"redis-1.redis.queues.svc:26379", servers.RedisSentinel(t, "main", master).Address,
				"replace-me", servers.SentinelPassword,
			}
		},
	} {
		for example, measured := range map[string]func(*testing.T, *servers.RedisNode) backlog{name + ".yaml": redisList, name + "-streams.yaml": redisStream} {
			t.Run(example, func(t *testing.T) {
				c := harness.Shared(t)
				node, oldNew := layout(t)
				measured(t, node).drives(c, example, append(oldNew, "change-me", servers.RedisPassword)...)
			})
		}
	}
}

func redisList(t *testing.T, node *servers.RedisNode) backlog {
	return backlog{
		add: func(count int) {
			node.Do(t, append([]string{"RPUSH", "orders"}, slices.Repeat([]string{"work"}, count)...)...)
		},
		clear: func() { node.Do(t, "DEL", "orders") },
	}
}

func redisStream(t *testing.T, node *servers.RedisNode) backlog {
	node.Do(t, "XGROUP", "CREATE", "orders", "workers", "0", "MKSTREAM")
	return backlog{
		add: func(count int) {
			node.Do(t, "EVAL", `for i = 1, ARGV[1] do redis.call("XADD", KEYS[1], "*", "n", i) end`, "1", "orders", strconv.Itoa(count))
		},
		clear: func() { node.Do(t, "XREADGROUP", "GROUP", "workers", "one", "NOACK", "STREAMS", "orders", ">") },
	}
}
