package azuremonitor

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/bellows-autoscaler/bellows/plugins/internal/timeseries"
	"github.com/bellows-autoscaler/bellows/sdk"
)

// kustoQuery is the part of a config that the two types for the Kusto language have.
type kustoQuery struct {
	Query      string  `param:"query" doc:"A Kusto query that gives one row, with a number in its first column."`
	Target     float64 `param:"threshold,target" doc:"The value for one replica."`
	Activation float64 `param:"activationThreshold" default:"0" doc:"The trigger is active above this value."`
	timeseries.Nulls
}

func (k kustoQuery) threshold() threshold { return threshold{k.Target, k.Activation, k.Nulls} }

// A table is a result of Log Analytics or Data Explorer, which name a column's type differently.
type table struct {
	Columns []struct{ Type, ColumnType string }
	Rows    []json.RawMessage
}

// number returns the first cell of the only row.
func (t table) number() (answer, error) {
	if len(t.Rows) > 1 {
		return answer{}, sdk.Invalid("query", "gives %d rows, but scaling needs one; end it with summarize or count", len(t.Rows))
	}
	if len(t.Columns) == 0 {
		return answer{}, sdk.NoData("the query's result has no column; end the query with summarize or count")
	}
	if kind := cmp.Or(t.Columns[0].Type, t.Columns[0].ColumnType); !slices.Contains([]string{"real", "int", "long", "decimal"}, kind) {
		return answer{}, sdk.Invalid("query", "has a first column of type %.20q, not a number; put the number first with project", kind)
	}
	if len(t.Rows) == 0 {
		return answer{empty: "the query gives no row"}, nil
	}
	// Decimals, NaN and the infinities come as strings.
	var cells []json.RawMessage
	var cell timeseries.Number
	if json.Unmarshal(t.Rows[0], &cells) != nil || len(cells) == 0 || cell.UnmarshalJSON(cells[0]) != nil {
		return answer{}, sdk.NoData("the query's row does not start with a number; put the number first with project")
	}
	switch value := float64(cell); {
	case timeseries.Missing(value):
		return answer{empty: "the query's value is null or NaN"}, nil
	case value < 0:
		return answer{}, sdk.NoData("the query's value is negative; give it a minimum with max_of")
	default:
		return answer{value: value}, nil
	}
}
