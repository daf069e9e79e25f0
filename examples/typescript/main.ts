// Searches, expands and types the query that is its argument.
import { createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";

import { QueryService } from "./gen/altquery/v1/query_pb.js";

const { ALTQUERY_SERVER = "127.0.0.1:50051", ALTQUERY_TLS, ALTQUERY_TOKEN } = process.env;
const query = process.argv[2];

const authorize: Interceptor = (next) => (request) => {
  request.header.set("authorization", `Bearer ${ALTQUERY_TOKEN}`);
  return next(request);
};
const client = createClient(
  QueryService,
  createGrpcTransport({
    baseUrl: `${ALTQUERY_TLS === "1" ? "https" : "http"}://${ALTQUERY_SERVER}`,
    interceptors: ALTQUERY_TOKEN ? [authorize] : [],
    defaultTimeoutMs: 30_000,
  }),
);

const { hits } = await client.search({ query, pageSize: 3 });
for (const hit of hits) console.log("hit:", hit.id);

for await (const reply of client.expand({ query })) console.log("alternative:", reply.text);

const keys = [...query];
async function* keystrokes() {
  for (let count = 1; count <= keys.length; count++) yield { prefix: keys.slice(0, count).join(""), limit: 3 };
}
// A search box would draw every reply. This prints the last.
for await (const reply of client.preview(keystrokes())) {
  if (reply.final && reply.keystroke === BigInt(keys.length)) {
    for (const suggestion of reply.suggestions) console.log("suggestion:", suggestion.text);
  }
}
