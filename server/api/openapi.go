package api

import _ "embed"

//go:embed openapi.json
var openAPI string

// OpenAPI returns the gateway's OpenAPI 3.1 document.
func OpenAPI() []byte { return []byte(openAPI) }
