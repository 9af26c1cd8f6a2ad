package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A tool's signature", func() {
	DescribeTable("shows", func(schema, want string) {
		Expect(Tool{Name: "f", Parameters: []byte(schema)}.Signature()).To(Equal(want))
	},
		Entry("no parameters", ``, "def f():\n    ..."),
		Entry("the schema's order, its types and its defaults",
			`{"properties": {"z": {"type": "array", "items": {"type": ["integer", "null"]}}, "y": {"enum": ["C", 1, true]},
			"x": {"type": "object", "additionalProperties": {"type": "number"}, "default": {"a": null}}, "w": {}}, "required": ["z", "y"]}`,
			`def f(z: list[int | None], y: Literal["C", 1, True], x: dict[str, float] = {"a": None}, w: Any = ...):`+"\n    ..."),
		Entry("a required parameter after an optional one as a keyword",
			`{"properties": {"a": {"type": "string"}, "b": {"type": "boolean"}}, "required": ["b"]}`, "def f(a: str = ..., *, b: bool):\n    ..."),
		Entry("in the docstring the keys of a dict, and the names that Python does not allow",
			`{"properties": {"to": {"anyOf": [{"$ref": "#/$defs/P"}, {"type": "null"}], "description": "Where\nto."}, "from": {"type": "string"}},
			"required": ["to", "from"], "$defs": {"P": {"type": "object", "properties": {"x": {"type": "number", "description": "East."}}}}}`,
			`def f(to: dict | None, **more):
    """Args:
        to: Where to.
            "x" (float, optional): East.
        "from" (str)
    """`),
	)

	It("keeps a description inside its docstring", func() {
		Expect(Tool{Name: "f", Async: true, Description: `a """ \ ` + "\x00\r" + ` "`}.Signature()).
			To(Equal("async def f():\n    " + `"""a \"\"" \\ \x00\r \""""`))
	})

	It("stays in proportion to a schema whose references multiply", func() {
		var properties []string
		for i := range 100 {
			properties = append(properties, fmt.Sprintf(`"p%d": {"$ref": "#/$defs/it"}`, i))
		}
		it := `"type": "object", "properties": {` + strings.Join(properties, ",") + `}`
		schema := `{` + it + `, "$defs": {"it": {` + it + `}}}`
		Expect(len(Tool{Name: "f", Parameters: []byte(schema)}.Signature())).To(BeNumerically("<", 50*len(schema)))
	})
})

var _ = Describe("NewTool", func() {
	type Page struct {
		Limit *int `json:"limit" doc:"At most."`
	}
	type query struct {
		Words []string `json:"words"`
		Page
		Since  time.Time `json:"since,omitzero"`
		Or     *query    `json:"or"`
		Hidden bool      `json:"-"`
	}
	search := NewTool("search", "", func(_ context.Context, q query) (string, error) { return "<" + q.Words[0] + ">", nil })

	It("makes the schema from the struct, in its order", func() {
		Expect(string(search.Parameters)).To(Equal(`{"type":"object","properties":{"words":{"type":"array","items":{"type":"string"}},` +
			`"limit":{"type":["integer","null"],"description":"At most."},"since":{},"or":{}},"required":["words"],"additionalProperties":false}`))
	})

	It("calls the function only with arguments that fit", func(ctx context.Context) {
		Expect(search.Answer(ctx, []byte(`{"words": ["a"], "limit": null}`))).To(Equal(ToolReply{Result: json.RawMessage(`"<a>"`)}))
		for _, arguments := range []string{`{}`, `{"words": "a"}`, `{"words": ["a"], "Hidden": true}`} {
			Expect(search.Answer(ctx, []byte(arguments)).Error).To(HavePrefix("wrong arguments for search"))
		}
	})

	DescribeTable("never makes a zero of", func(ctx context.Context, arguments, want string) {
		type item struct {
			Price float64 `json:"price"`
		}
		total := NewTool("total", "", func(context.Context, struct {
			Items []item         `json:"items"`
			Stock map[string]int `json:"stock,omitzero"`
		}) (int, error) {
			return 0, nil
		})
		Expect(total.Answer(ctx, []byte(arguments)).Error).To(Equal("wrong arguments for total: " + want))
	},
		Entry("None", `{"items": null}`, "items cannot be None"),
		Entry("None in a list", `{"items": [{"price": 1}, {"price": null}]}`, "items[1].price cannot be None"),
		Entry("None in a dict", `{"items": [], "stock": {"tea": null}}`, "stock.tea cannot be None"),
		Entry("a key that is left out", `{"items": [{}]}`, "items[0].price is missing"),
		Entry("a name given again in another case", `{"items": [{"price": 1, "Price": 0}]}`, "items[0].Price is unknown"),
	)
})
